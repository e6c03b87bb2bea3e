"""Samples to the odds of each pitch: a filter bank, and the small network that ships with the package."""
