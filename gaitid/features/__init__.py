"""Clean walk to named vectors, and selection among them."""
