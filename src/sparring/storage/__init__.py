"""This package keeps every file whole or absent, and knows the versions of the files' formats."""
