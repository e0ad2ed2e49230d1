"""`watch` and `play`."""

import typer

app = typer.Typer()
