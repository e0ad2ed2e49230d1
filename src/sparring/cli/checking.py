"""A checked experiment, printed as a file that can be trained. A run or a policy is printed alike."""

from typing import Any


def experiment(found: dict[str, Any]) -> None:
    """Its code and the notes of a translation follow as comments, where a terminal leaves them in sight."""
    from sparring.experiments.documents import dump_yaml
    from sparring.experiments.ml_agents.notes import Note, summary
    from sparring.runs.tables import with_tables

    if isinstance(found.get("game"), dict):
        found = with_tables(found, _briefly)
    print(dump_yaml({key: value for key, value in found.items() if key not in ("notes", "code")}), end="")
    code(found.get("code", []))
    if sentences := summary(Note(**note) for note in found.get("notes", ())):
        print("\n# Translated from ML-Agents. Every key that is not named here was kept as it is.")
        print("\n".join(f"# {sentence}" for sentence in sentences))


def code(named: list[dict[str, Any]]) -> None:
    """The code that a file names. A name is quoted, since it may hold a line break."""
    if named:
        print("\n# The file names this code, which was not run. With --trust, it is run and checked too.")
    for each in named:
        print(f"#   {each['name']!r}{', which needs --trust to train' * each['needs_trust']}")


def _briefly(table: list[list[float]]) -> Any:
    from sparring.runs.tables import is_large

    return f"{len(table):,} by {len(table[0]):,} numbers, which --json prints" if is_large(table) else table
