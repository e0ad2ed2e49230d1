"""Settings for every test."""

import os

import jax
from hypothesis import settings

# With time, game and seat axes about, a silent broadcast is the likeliest bug.
jax.config.update("jax_numpy_rank_promotion", "raise")

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
