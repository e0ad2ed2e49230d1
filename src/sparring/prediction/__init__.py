"""Off-policy prediction with linear features: problems, update rules, step sizes and their one loop."""
