"""A scene of our own for a real Godot 4: the tug of war of `unity_build`, behind the plugin's protocol.

    monkeypatch.setenv("GODOT", str(godot()))
    project = build(tmp_path, arenas=2)  # Then train f"godot:{project}".
    journal(project, "game")

`project/main.gd` lists the switches. Each arena has four agents in a row, of which the first two are a team.
"""

import json
import shutil
from pathlib import Path

from toys.shared_files import installed
from toys.unity_build import journal

__all__ = ["build", "godot", "journal"]


def godot():
    return installed("godot") / "godot"


def build(folder, **switches):
    """Write the project into the folder, and return its path."""
    project = shutil.copytree(Path(__file__).parent / "project", Path(folder).resolve() / "tug")
    (project / "switches.json").write_text(json.dumps({"journal": f"{project}.jsonl", **switches}))
    return project
