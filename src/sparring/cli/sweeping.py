"""`sweep`, `results` and `plot`."""

import typer

app = typer.Typer()
