"""The game contract, the built-in games, and adapters for other people's."""
