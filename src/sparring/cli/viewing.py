"""`dashboard` and `report`."""

import typer

app = typer.Typer()
