"""Figures of sweeps and of single runs, and tables for papers."""
