"""A policy learns from recorded decisions, either from those alone or beside the games that it plays."""
