"""From tracks to a folder of shards, and the check of such a folder."""

from scoreaudio.building.run import build
from scoreaudio.building.summary import BuildSummary
from scoreaudio.building.verification import Verification, verify

__all__ = ["BuildSummary", "Verification", "build", "verify"]
