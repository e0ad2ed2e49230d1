"""A behaviour's trainer, network and reward signals. All the learners of a run share these."""

from typing import Any

from sparring.experiments.ml_agents.behaviors import Behavior
from sparring.experiments.ml_agents.draft import Draft
from sparring.experiments.ml_agents.settings import Extrinsic
from sparring.experiments.ml_agents.sides import Side
from sparring.games.spec import GameSpec
from sparring.policies.settings import images

_TRUNKS = {"resnet": "residual", "fully_connected": "mlp"}
_LINEAR_ENDS = {"learning_rate": 1e-10, "epsilon": 0.1, "beta": 1e-5}
_LONGEST_CUT = 128  # Longer ones leave too few games side by side, and GAE has long forgotten by then.
_REPLAY_GAMES, _REPLAY_LENGTH = 64, 16
_ACTION_SCALE = 1 / 3  # ML-Agents clips a sample to [-3, 3], and divides it by 3.
_PPO_FORM = {"ratio": "each", "mean_entropy": True, "value_clip": "clip", "max_gradient_norm": None}
_SAC_ENTROPY = 0.2


def translate_learning(draft: Draft, side: Side) -> None:
    behavior = side.behavior
    algorithm = "sac" if behavior.trainer == "sac" else "ppo"
    draft.put("algorithm", algorithm, behavior.at("trainer"))
    _network(draft, behavior, side.spec)
    if algorithm == "sac":
        _sac(draft, side)
    else:
        _critic(draft, behavior, side.spec)
        _ppo(draft, behavior)
        _update_size(draft, side)
    weight = _extrinsic(draft, behavior, algorithm)
    if algorithm == "sac":
        draft.put("sac.reward_unit", 1 / weight)
    _curiosity(draft, behavior, weight)
    if (keep := behavior.settings.keep_checkpoints) is not None:
        remark = "A run keeps at least two." if keep < 2 else ""
        draft.put("checkpoint.keep", max(2, keep), behavior.at("keep_checkpoints"), approximately=remark)


def _network(draft: Draft, behavior: Behavior, spec: GameSpec) -> None:
    given, at = behavior.settings, behavior.at
    draft.put("network.hidden", [given.hidden_units] * given.num_layers, at("hidden_units", "num_layers"))
    draft.put("network.activation", "swish")
    if any(role.layout.continuous for role in spec.roles):
        draft.put("network.action_scale", _ACTION_SCALE)
    draft.put("network.normalise", given.normalize, at("normalize"))
    if given.use_recurrent:
        width = given.memory_size // 2
        remark = f"The memory is a GRU of width {width}, where ML-Agents has an LSTM of that width."
        draft.put("network.memory", width, at("memory_size", "use_recurrent"), approximately=remark)
    else:
        draft.put("network.memory", 0, at("use_recurrent"))
    if any(images(role.observation) for role in spec.roles):
        trunk = _TRUNKS.get(given.vis_encode_type, "auto")
        remark = "" if trunk == "mlp" else f"Images and boards go through Sparring's own trunk: {trunk}."
        draft.put("network.trunk", trunk, at("vis_encode_type"), approximately=remark)


def _critic(draft: Draft, behavior: Behavior, spec: GameSpec) -> None:
    if behavior.trainer == "ppo":
        critic = "shared" if behavior.settings.shared_critic else "separate"
        draft.put("network.critic", critic, behavior.at("shared_critic"))
        return
    central = spec.global_state is not None
    which = "the central critic" if central else f"a separate critic, as {spec.name} has no global state,"
    remark = f"poca becomes PPO with {which} and the team's mean reward. It has no counterfactual baseline."
    critic = "central" if central else "separate"
    draft.put("network.critic", critic, behavior.at("trainer"), approximately=remark)


def _ppo(draft: Draft, behavior: Behavior) -> None:
    given, at = behavior.settings, behavior.at
    for key, value in _PPO_FORM.items():
        draft.put(f"ppo.{key}", value)
    draft.put("ppo.epochs", given.num_epoch, at("num_epoch"))
    draft.put("ppo.minibatch", given.batch_size or 1024, at("batch_size"))
    draft.put("ppo.gae_lambda", given.lambd, at("lambd"))
    for ours, theirs in (("learning_rate", "learning_rate"), ("entropy", "beta"), ("clip", "epsilon")):
        decay = getattr(given, f"{theirs}_schedule") or given.learning_rate_schedule or "linear"
        draft.put(f"ppo.{ours}", _schedule(behavior, theirs, decay), at(theirs, f"{theirs}_schedule"))


def _schedule(behavior: Behavior, key: str, decay: str) -> dict[str, float]:
    start = getattr(behavior.settings, key)
    return {"start": start, "end": _LINEAR_ENDS[key] if decay == "linear" else start}


def _update_size(draft: Draft, side: Side) -> None:
    """Size an update so that the learning team makes `buffer_size` decisions in `games * length` steps."""
    given, at = side.behavior.settings, side.behavior.at
    steps = side.steps(given.buffer_size or 10_240)
    cuts = {"time_horizon": given.time_horizon}
    if given.use_recurrent:
        cuts["sequence_length"] = given.sequence_length
    wanted = min(cuts.values()) * (side.spec.num_seats if side.spec.turn_based else 1)
    length = max(2, min(wanted, steps, wanted if given.use_recurrent else _LONGEST_CUT))
    games = max(1, round(steps / length))
    remark = f"Games are cut and bootstrapped every {length} steps."
    exact = length == wanted and len(set(cuts.values())) == 1
    draft.put("ppo.length", length, at(*cuts), approximately="" if exact else remark)
    remark = f"An update is {games:,} games of {length} steps."
    if given.self_play and not side.roles:
        remark += " A game against the learner's current self adds the decisions of both teams."
    draft.put("ppo.games", games, at("buffer_size"), approximately=remark)


def _sac(draft: Draft, side: Side) -> None:
    given, at = side.behavior.settings, side.behavior.at
    capacity = max(_REPLAY_LENGTH, given.buffer_size or 50_000)
    games = min(_REPLAY_GAMES, capacity // _REPLAY_LENGTH)
    draft.put("sac.capacity", capacity, at("buffer_size"))
    draft.put("sac.games", games, at("buffer_size"))
    draft.put("sac.length", _REPLAY_LENGTH)
    draft.put("sac.minibatch", given.batch_size or 128, at("batch_size"))
    draft.put("sac.target_rate", given.tau, at("tau"))
    draft.put("sac.entropy", _SAC_ENTROPY)
    draft.put("sac.temperature", given.init_entcoef, at("init_entcoef"))
    rate = _schedule(side.behavior, "learning_rate", given.learning_rate_schedule or "constant")
    draft.put("sac.learning_rate", rate, at("learning_rate", "learning_rate_schedule"))
    interval = given.steps_per_update or given.train_interval / given.num_update
    count = max(1, round(games * _REPLAY_LENGTH * side.decisions / interval))
    sources = at("steps_per_update") if given.steps_per_update else at("train_interval", "num_update")
    remark = f"{count:,} gradient steps follow every {games * _REPLAY_LENGTH:,} steps."
    draft.put("sac.gradient_steps", count, sources, approximately=remark)


def _extrinsic(draft: Draft, behavior: Behavior, algorithm: str) -> float:
    """Return the weight of the game's reward, which under ppo is always 1 here."""
    given, at = behavior.settings, behavior.at
    if given.reward_signals is None:
        draft.put(f"{algorithm}.discount", given.gamma, at("gamma"))
        return 1.0
    signal = given.reward_signals.extrinsic or Extrinsic()
    draft.put(f"{algorithm}.discount", signal.gamma, at("reward_signals.extrinsic.gamma"))
    if "extrinsic" not in given.reward_signals.model_fields_set or signal.strength <= 0:
        raise behavior.refusal(
            "reward_signals",
            "learners here always learn from the game's reward, so reward_signals needs 'extrinsic', "
            "with a strength above 0.",
        )
    remark = "The game's reward keeps the weight 1, and any curiosity is divided by this instead."
    exact = signal.strength == 1 or algorithm == "sac"
    draft.use(at("reward_signals.extrinsic.strength"), approximately="" if exact else remark)
    return signal.strength


def _curiosity(draft: Draft, behavior: Behavior, extrinsic: float) -> None:
    given, at = behavior.settings, behavior.at
    section: dict[str, Any] | None = None
    sources = at("use_curiosity")
    if given.reward_signals and (signal := given.reward_signals.curiosity):
        encoder = signal.network_settings
        outdated = None if "network_settings" in signal.model_fields_set else signal.encoding_size
        section = {
            "strength": signal.strength / extrinsic,
            "discount": signal.gamma,
            "hidden": [outdated or encoder.hidden_units] * encoder.num_layers,
            "learning_rate": signal.learning_rate,
        }
        width = "encoding_size" if outdated else "network_settings.hidden_units"
        keys = ("strength", "gamma", "learning_rate", width, "network_settings.num_layers")
        sources = at(*(f"reward_signals.curiosity.{key}" for key in keys))
        sources += [] if signal.model_fields_set else at("reward_signals.curiosity")
    elif given.use_curiosity:
        section = {
            "strength": given.curiosity_strength / extrinsic,
            "discount": given.gamma,
            "hidden": [given.curiosity_enc_size] * 2,
        }
        sources += at("curiosity_strength", "curiosity_enc_size")
    draft.put("curiosity", section, sources)
