"""Games that are Python objects, stepped as a batch in this process or in workers."""
