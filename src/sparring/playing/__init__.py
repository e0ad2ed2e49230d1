"""Games between policies: rollouts, matches and tournaments."""
