"""How a policy improves from its games."""
