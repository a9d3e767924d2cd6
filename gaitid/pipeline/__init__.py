"""Runs the stages in order: methods, protocols, the cache and the gallery."""
