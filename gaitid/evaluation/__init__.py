"""Protocols, the figures that they give, and the papers' own experiments."""
