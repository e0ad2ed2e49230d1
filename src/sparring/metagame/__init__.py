"""Ratings and meta-strategies from results alone. NumPy and SciPy only."""
