"""Runs the stages over many walks: settings, workers, the cache and the feature table."""
