"""Train agents by playing them against each other, and learn how strong they really are."""

__version__ = "0.1.0"
