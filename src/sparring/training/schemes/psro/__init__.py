"""Policy-space response oracles. `sequential` is the method itself, and each other variant changes a part."""
