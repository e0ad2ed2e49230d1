"""Real-time games in two dimensions: tennis, soccer, and strikers against a goalie."""
