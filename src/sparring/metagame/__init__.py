"""This package computes ratings and meta-strategies from results alone, with NumPy and SciPy."""
