"""Tree search in a batch of games is one loop, which takes a game's simulator, an evaluator and two rules."""
