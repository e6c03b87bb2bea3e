"""Datasets, downloads, tables of pairs and published zips, each to a list of tracks."""

from scoreaudio.catalog.release_tracks import RecipeOptions, dataset_tracks
from scoreaudio.catalog.releases import datasets

__all__ = ["RecipeOptions", "dataset_tracks", "datasets"]
