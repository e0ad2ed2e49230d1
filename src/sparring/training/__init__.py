"""The population loop and its rules."""
