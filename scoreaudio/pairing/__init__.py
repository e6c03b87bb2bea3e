"""From a folder of scores and a folder of recordings to a table of pairs, by their content alone."""

from scoreaudio.pairing.run import pair
from scoreaudio.pairing.summary import PairingSummary

__all__ = ["PairingSummary", "pair"]
