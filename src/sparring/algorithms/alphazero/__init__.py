"""AlphaZero searches every position of its own games, and trains its network on what the search found."""
