"""Magnet is regularised self-play, which comes close to an equilibrium by sampled games alone."""
