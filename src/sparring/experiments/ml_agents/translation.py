"""From an ML-Agents file and a game to an experiment, with a note on every key that is not kept as it is."""

from sparring.errors import InputError
from sparring.experiments.documents import Document
from sparring.experiments.ml_agents.behaviors import read_file
from sparring.experiments.ml_agents.curricula import read_parameters, stages_of
from sparring.experiments.ml_agents.draft import Draft
from sparring.experiments.ml_agents.learning import (
    FOREIGN_WEIGHTS,
    OLD_PARAMETERS,
    require_supported,
    translate_learning,
)
from sparring.experiments.ml_agents.leftovers import explain_leftovers
from sparring.experiments.ml_agents.notes import Note
from sparring.experiments.ml_agents.opponents import translate_budget, translate_opponents
from sparring.experiments.ml_agents.settings import FileSettings, SelfPlay
from sparring.experiments.ml_agents.sides import Side, choose_sides
from sparring.games.catalog import make_game
from sparring.games.settings import GameSettings


def translate(
    original: Document, game: GameSettings, behavior: str | None
) -> tuple[Document, tuple[Note, ...]]:
    """Translate an ML-Agents file. `behavior` is a name, or one for each side with commas between."""
    make_game(game)  # A fault in the game itself must not be put down to one of the file's parameters.
    draft = Draft(original)
    file, behaviors = read_file(original)
    _require_same_task(original, file)
    constants, courses = read_parameters(draft, file, game)
    game = game.replace(args=constants | game.args)
    sides = choose_sides(behaviors, make_game(game).spec, behavior, original.source)
    _require_one_trainer(sides)

    draft.put("game", game.model_dump(mode="json", exclude_defaults=True))
    _seed(draft, file)
    steps = translate_budget(draft, sides)
    for side in sides:
        translate_learning(draft, side)
    translate_opponents(draft, sides)

    first = sides[0].behavior
    stages = stages_of(draft, courses, steps, (first.settings.self_play or SelfPlay()).initial_elo)
    rewards = "team" if first.trainer == "poca" else "own"
    lessons = [("environment_parameters", course.name) for course in courses]
    draft.put("stages", [stage | {"rewards": rewards} for stage in stages], lessons)
    explain_leftovers(draft, behaviors, sides)
    return draft.finished()


def _require_same_task(original: Document, file: FileSettings) -> None:
    """Refuse the keys at the top of a file without which another thing would be trained."""
    first_weights = (file.checkpoint_settings or {}).get("initialize_from")
    for path, given, problem in (
        (("checkpoint_settings", "initialize_from"), first_weights, FOREIGN_WEIGHTS),
        (("parameter_randomization",), file.parameter_randomization, OLD_PARAMETERS),
    ):
        if given:
            raise InputError(f"{original.where(path)}: {path[-1]}: {problem}")


def _require_one_trainer(sides: list[Side]) -> None:
    first = sides[0].behavior
    for side in sides:
        require_supported(side.behavior, side.spec)
        if side.behavior.trainer != first.trainer:
            raise side.behavior.refusal(
                "trainer",
                f"all the learners of a run have one trainer, and {first.name} has {first.trainer}, "
                f"not {side.behavior.trainer}. Give both the same.",
            )


def _seed(draft: Draft, file: FileSettings) -> None:
    seed, path = file.env_settings.seed, ("env_settings", "seed")
    if seed == -1:
        draft.no_effect([path], "A run always has a seed: see --seed.")
    else:
        draft.put("seed", seed, [path])
