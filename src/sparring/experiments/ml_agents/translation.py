"""From an ML-Agents file and a game to an experiment, with a note on every key that is not kept as it is."""

from sparring.errors import InputError
from sparring.experiments.documents import Document
from sparring.experiments.ml_agents import engine
from sparring.experiments.ml_agents.behaviors import read_file
from sparring.experiments.ml_agents.curricula import Course, read_parameters, stages_of
from sparring.experiments.ml_agents.draft import Draft
from sparring.experiments.ml_agents.learning import translate_learning
from sparring.experiments.ml_agents.leftovers import explain_leftovers
from sparring.experiments.ml_agents.notes import Note
from sparring.experiments.ml_agents.opponents import translate_budget, translate_opponents
from sparring.experiments.ml_agents.settings import FileSettings, SelfPlay
from sparring.experiments.ml_agents.sides import Side, choose_sides
from sparring.games.catalog import make_game
from sparring.games.settings import GameSettings
from sparring.plugins import ENGINES

_TRAINERS = ("ppo", "poca", "sac")
_LACKING = {
    "gail": "demonstrations are learned from by behavioral_cloning. Use that",
    "rnd": "the one reward for novelty here is curiosity. Use that",
}
_FOREIGN_WEIGHTS = (
    "Sparring cannot read Unity's weights. Remove it to start from random ones, and add --set start_from=RUN "
    "to start from a policy of Sparring's."
)
_OLD_PARAMETERS = "only environment_parameters can change the game. Write it there, or remove it."
_OTHER_TASKS = {
    "init_path": _FOREIGN_WEIGHTS,
    "curriculum": _OLD_PARAMETERS,
    "deterministic": "learners here always sample their actions. Remove it, and evaluate with --greedy.",
}


def translate(
    original: Document, game: GameSettings, behavior: str | None
) -> tuple[Document, tuple[Note, ...]]:
    """Translate an ML-Agents file. `behavior` is a name, or one for each side with commas between."""
    draft, live = Draft(original), game.name.partition(":")[0] in ENGINES
    file, behaviors = read_file(original)
    _require_same_task(original, file)
    courses: list[Course] = []
    if live:
        game = engine.with_parameters(draft, file, behaviors, engine.with_launch(draft, file, game))
    else:
        make_game(game)  # A fault in the game itself must not be put down to one of the file's parameters.
        constants, courses = read_parameters(draft, file, game)
        game = game.replace(args=constants | game.args)
    spec = make_game(game.seeded(max(0, file.env_settings.seed))).spec  # The run goes on in this process.
    if live:
        _, behaviors = read_file(original, [role.name for role in spec.roles])
    sides = choose_sides(behaviors, spec, behavior, original.source, live)
    _require_one_trainer(sides)
    if live:
        game = engine.with_swap_steps(draft, engine.with_known_roles(game, sides), sides)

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
    if file.checkpoint_settings.initialize_from:
        where = original.where(("checkpoint_settings", "initialize_from"))
        raise InputError(f"{where}: initialize_from: {_FOREIGN_WEIGHTS}")
    if file.parameter_randomization:
        where = original.where(("parameter_randomization",))
        raise InputError(f"{where}: parameter_randomization: {_OLD_PARAMETERS}")


def _require_one_trainer(sides: list[Side]) -> None:
    first = sides[0].behavior
    for side in sides:
        _require_supported(side)
        if side.behavior.trainer != first.trainer:
            raise side.behavior.refusal(
                "trainer",
                f"all the learners of a run have one trainer, and {first.name} has {first.trainer}, "
                f"not {side.behavior.trainer}. Give both the same.",
            )


def _require_supported(side: Side) -> None:
    """Refuse by name what Sparring lacks. A plug-in's keys are unknown, so this must come first."""
    behavior = side.behavior
    if (trainer := behavior.trainer) not in _TRAINERS:
        problem = f"Sparring has no trainer '{trainer}'. It has ppo, poca, sac and ghost."
        raise behavior.refusal("trainer", problem)
    for key, problem in _OTHER_TASKS.items():
        if getattr(behavior.settings, key):
            raise behavior.refusal(key, f"{key}: {problem}")
    signals = behavior.settings.reward_signals
    for name, advice in _LACKING.items():
        if signals and name in signals.model_fields_set:
            raise behavior.refusal(f"reward_signals.{name}", f"Sparring has no {name}: {advice}.")


def _seed(draft: Draft, file: FileSettings) -> None:
    seed, path = file.env_settings.seed, ("env_settings", "seed")
    if seed == -1:
        draft.no_effect([path], "A run always has a seed: see --seed.")
    else:
        draft.put("seed", seed, [path])
