"""Jobs, and where they run: in this process, or on workers."""
