"""The schemes, one to a file, with the matchmakers and gates that they use.

Nothing here imports JAX at the top, so that an experiment file can be read without it.
"""
