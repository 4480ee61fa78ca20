"""JavaScript with no files, network or environment, under time and memory limits."""
