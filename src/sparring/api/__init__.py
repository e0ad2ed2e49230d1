"""The public verbs, which join the other packages."""
