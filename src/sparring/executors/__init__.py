"""Executors run jobs in local processes, on Ray or under SLURM. Nothing here knows of training or JAX."""
