"""This package plays games between policies. Start at `step.py`, and then read `rollout` and `playout`."""
