"""One TOML file for each dataset, read by `scoreaudio.releases`."""
