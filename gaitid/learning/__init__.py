"""Clean walks in, a trained network out. Only `training` needs torch."""
