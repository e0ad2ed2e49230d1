"""A checked experiment, printed as a file that can be trained. A run or a policy is printed alike."""

from typing import Any


def experiment(found: dict[str, Any]) -> None:
    """The notes of a translation follow as comments, where a terminal leaves them in sight."""
    from sparring.experiments.documents import dump_yaml
    from sparring.experiments.ml_agents.notes import Note, summary

    print(dump_yaml({key: value for key, value in found.items() if key != "notes"}), end="")
    if sentences := summary(Note(**note) for note in found.get("notes", ())):
        print("\n# Translated from ML-Agents. Every key that is not named here was kept as it is.")
        print("\n".join(f"# {sentence}" for sentence in sentences))
