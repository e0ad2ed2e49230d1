"""Demonstrations are recorded decisions, such as logs of human play, which a policy can learn to imitate."""
