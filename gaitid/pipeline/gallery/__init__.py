"""Enrol people, and identify new walks."""
