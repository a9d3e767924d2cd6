"""Enroll people, and identify new walks."""
