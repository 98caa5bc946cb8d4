"""A run and its folder: the format, files that appear whole or not at all, and the progress of unfinished jobs."""
