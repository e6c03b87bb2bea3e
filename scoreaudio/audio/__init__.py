"""Audio files to samples, and samples from notes."""

from scoreaudio.audio.recording import MAX_DURATION_S, Recording, open_recording, probe_duration_s

__all__ = ["MAX_DURATION_S", "Recording", "open_recording", "probe_duration_s"]
