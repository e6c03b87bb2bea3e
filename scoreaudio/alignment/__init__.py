"""Score-to-audio alignment."""
