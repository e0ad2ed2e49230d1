"""Sweeps: many settings and seeds of one experiment, the folder of their results, and its readers."""
