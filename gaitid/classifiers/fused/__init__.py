"""Matching by body parts: the scorer of the methods `fused` and `net`."""
