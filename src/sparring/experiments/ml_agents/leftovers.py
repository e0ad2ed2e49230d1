"""Why each key that the translation did not use has no effect."""

from sparring.experiments.ml_agents.behaviors import Behavior
from sparring.experiments.ml_agents.draft import Draft
from sparring.experiments.ml_agents.sides import Side
from sparring.experiments.parsing import KeyPath
from sparring.settings import fold

_KEYS_BY_REASON = {
    "Each game draws its own opponent, and keeps it to its end.": "swap_steps",
    "One learner plays every team, and changes teams from game to game.": "team_change",
    "Metrics are written after every update.": "summary_freq",
    "Ratings are always kept.": "use_elo_rating",
    "Checkpoints go by the clock: see checkpoint.seconds.": "checkpoint_interval even_checkpoints",
    "The run's folder is given by --out.": "output_path model_path summary_path run_id results_dir force",
    "A run goes on with `sparring resume`.": "resume load_model",
    "The size of an update decides how many games run side by side.": "num_envs num_areas",
    "It is about ML-Agents' own process or the Unity player.": (
        "threaded framework debug env_settings engine_settings torch_settings checkpoint_settings"
    ),
    "The game has no images.": "vis_encode_type",
    "The game has no goal signals.": "goal_conditioning_type",
    "Policies sample in training. For evaluation, see --greedy.": "deterministic",
    "The network has no memory.": "memory_size sequence_length",
    "Curiosity is off, or set under reward_signals.": "use_curiosity curiosity_strength curiosity_enc_size",
    "The width is given under network_settings.": "encoding_size",
    "Each gradient step also learns from the demonstrations.": "behavioral_cloning pretraining",
    "Learning starts after the first steps of the games.": "buffer_init_steps",
    "A checkpoint always holds the replay buffer.": "save_replay_buffer",
    "A stage ends for all learners at once, when its threshold is reached.": "completion_criteria",
}
_REASONS = {key: reason for reason, keys in _KEYS_BY_REASON.items() for key in keys.split()}
_IN_AN_ENGINE = {
    "completion_criteria": "The lesson's end does not depend on it.",
    "env_path": "The game is given by --game.",
    "goal_conditioning_type": "A goal signal is read like any other sensor.",
    "name": "Lessons go by their numbers.",
    "restarts_rate_limit_n": "Only the number of restarts is limited.",
    "restarts_rate_limit_period_s": "Only the number of restarts is limited.",
}
_UNREAD = "The translation has no use for it with this trainer and game."


def explain_leftovers(draft: Draft, behaviors: dict[str, Behavior], sides: list[Side]) -> None:
    """Give a note to every key that is still without one, so that none is dropped in silence."""
    learners = [side.behavior for side in sides]
    ghosts = [side.ghost for side in sides if side.ghost and not side.behavior.settings.self_play]
    playing = [each.name for each in (*learners, *ghosts)]
    roles = {fold(role.name) for role in sides[0].spec.roles if sides[0].live}
    others = [each for name, each in behaviors.items() if name not in playing]
    remark = f"One learner trains a whole team, with the settings of {playing[0]}."
    draft.use([each.path for each in others if fold(each.name) in roles], approximately=remark)
    idle = [each.path for each in others if fold(each.name) not in roles]
    reasons = _REASONS | (_IN_AN_ENGINE if sides[0].live else {})
    draft.no_effect(idle, f"Only {' and '.join(dict.fromkeys(playing))} will play.")
    in_force = {place: key for each in learners for key, place in each.places.items()}
    for path, value in list(draft.unaccounted()):
        if value in (None, {}):
            reason = "It is empty."
        elif any(path[: len(each.path)] == each.path for each in ghosts):
            reason = "A ghost does not learn."
        elif _is_default(path) and path not in in_force:
            reason = "The behaviour gives its own."
        else:
            reason = next((reasons[key] for key in map(fold, reversed(path)) if key in reasons), _UNREAD)
        draft.no_effect([path], reason)


def _is_default(path: KeyPath) -> bool:
    return any(fold(key) in ("default", "default_settings") for key in path[:2])
