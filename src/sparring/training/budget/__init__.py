"""A budget of time becomes a number of steps before a run starts, so that no result depends on the clock."""
