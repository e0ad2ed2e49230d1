"""The parts of `checker.check_game`."""
