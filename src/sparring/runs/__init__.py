"""The run folder and its population."""
