"""Clean walks in, a trained network out. Only `optimisation` needs torch."""
