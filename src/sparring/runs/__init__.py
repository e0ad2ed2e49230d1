"""This package reads and writes the folder of a run, which holds its population, checkpoints and logs."""
