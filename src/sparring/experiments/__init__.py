"""Experiment files and presets."""
