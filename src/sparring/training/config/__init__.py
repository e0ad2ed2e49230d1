"""The experiment: its settings, their defaults, and the checks made before a run starts."""
