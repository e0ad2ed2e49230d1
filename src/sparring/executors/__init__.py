"""Where jobs run: in spawned processes, on Ray or under SLURM. Nothing here knows of training or JAX."""
