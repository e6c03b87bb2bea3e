"""One module for each dataset, named like its manifest.

Each has `describe(tracks, root, options)`. It is given the manifest's tracks, with their splits and audio, and yields
them with their score and annotation files. `scoreaudio.catalog` then chooses the labels that those files allow.
"""
