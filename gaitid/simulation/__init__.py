"""Bodies, gaits, clothes and cameras in; masks out, with the truth behind them."""
