"""The paper's harmonic constant-Q transform."""

from scoreaudio.hcqt.transform import FEATURES_VERSION, check_hop, hcqt, hcqt_blocks

__all__ = ["FEATURES_VERSION", "check_hop", "hcqt", "hcqt_blocks"]
