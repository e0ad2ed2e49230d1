"""Levels are weaker copies of a policy, each calibrated to a score against it."""
