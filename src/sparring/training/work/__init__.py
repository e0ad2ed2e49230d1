"""The jobs of a run, and where they are done: in this process, or on workers."""
