"""Files that are whole or absent, and the versions of their formats."""
