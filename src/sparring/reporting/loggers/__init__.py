"""A logger copies a run's settings, metrics and final files to a tool that tracks experiments."""
