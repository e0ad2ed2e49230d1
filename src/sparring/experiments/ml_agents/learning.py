"""A behaviour's trainer, network and reward signals. All the learners of a run share these."""

import math
from typing import Any

from sparring.experiments.ml_agents.behaviors import Behavior
from sparring.experiments.ml_agents.draft import Draft
from sparring.experiments.ml_agents.settings import Extrinsic
from sparring.experiments.ml_agents.sides import Side
from sparring.experiments.parsing import KeyPath
from sparring.policies.settings import image_shape, images

_TRUNKS = {"resnet": "residual", "fully_connected": "mlp"}
_ENCODERS = {
    "simple": (20, [16, 32], [[8, 4, 0], [4, 2, 0]]),
    "nature_cnn": (36, [32, 64, 64], [[8, 4, 0], [4, 2, 0], [3, 1, 0]]),
    "match3": (5, [35, 144], [[3, 1, 0], [3, 1, 0]]),
}
"""Each has the smallest side that it can read, its channels and its kernels."""
_LINEAR_ENDS = {"learning_rate": 1e-10, "epsilon": 0.1, "beta": 1e-5}
_LONGEST_CUT = 128  # Longer ones leave too few games side by side, and GAE has long forgotten by then.
_REPLAY_GAMES, _REPLAY_LENGTH = 64, 16
_ACTION_SCALE = 1 / 3  # ML-Agents clips a sample to [-3, 3], and divides it by 3.
_PPO_FORM = {"ratio": "each", "mean_entropy": True, "value_clip": "clip", "max_gradient_norm": None}
_SAC_ENTROPY = 0.2
_SAC_DEVIATION = 0.089  # A Gaussian's entropy is then -1, which ML-Agents aims for in each dimension.


def translate_learning(draft: Draft, side: Side) -> None:
    behavior = side.behavior
    algorithm = "sac" if behavior.trainer == "sac" else "ppo"
    draft.put("algorithm", algorithm, behavior.at("trainer"))
    _network(draft, side)
    if algorithm == "sac":
        _sac(draft, side)
    else:
        _critic(draft, side)
        _ppo(draft, behavior)
        _update_size(draft, side)
    weight = _extrinsic(draft, behavior, algorithm)
    if algorithm == "sac":
        draft.put("sac.reward_unit", 1 / weight)
    _curiosity(draft, behavior, weight)
    _cloning(draft, behavior)
    if (keep := behavior.settings.keep_checkpoints) is not None:
        remark = "A run keeps at least two." if keep < 2 else ""
        draft.put("checkpoint.keep", max(2, keep), behavior.at("keep_checkpoints"), approximately=remark)


def _network(draft: Draft, side: Side) -> None:
    given, at, spec = side.behavior.settings, side.behavior.at, side.spec
    draft.put("network.hidden", [given.hidden_units] * given.num_layers, at("hidden_units", "num_layers"))
    draft.put("network.activation", "swish")
    if side.behavior.trainer != "sac" and any(role.layout.continuous for role in spec.roles):
        draft.put("network.action_scale", _ACTION_SCALE)
    draft.put("network.normalise", given.normalize, at("normalize"))
    if given.use_recurrent:
        width = given.memory_size // 2
        remark = f"The memory is a GRU of width {width}, where ML-Agents has an LSTM of that width."
        draft.put("network.memory", width, at("memory_size", "use_recurrent"), approximately=remark)
    else:
        draft.put("network.memory", 0, at("use_recurrent"))
    sides = [min(image_shape(image)[:2]) for role in spec.roles for image in images(role.observation)]
    smallest, channels, kernels = _ENCODERS.get(given.vis_encode_type, (math.inf, [], []))
    if sides and side.live and min(sides) >= smallest:
        remark = "The convolutions are ML-Agents', and lead straight into the dense layers."
        for key, value in (("trunk", "conv"), ("channels", channels), ("kernels", kernels)):
            draft.put(f"network.{key}", value, at("vis_encode_type"), approximately=remark)
    elif sides:
        trunk = _TRUNKS.get(given.vis_encode_type, "auto")
        remark = "" if trunk == "mlp" else f"Images and boards go through Sparring's own trunk: {trunk}."
        draft.put("network.trunk", trunk, at("vis_encode_type"), approximately=remark)


def _critic(draft: Draft, side: Side) -> None:
    behavior = side.behavior
    if behavior.trainer == "ppo":
        critic = "shared" if behavior.settings.shared_critic else "separate"
        draft.put("network.critic", critic, behavior.at("shared_critic"))
        return
    remark = "A team learns from the mean of its members' own rewards, where ML-Agents takes their sum."
    has_mates = side.spec.num_seats > side.spec.num_teams
    draft.put("ppo.baseline", "counterfactual", behavior.at("trainer"), approximately=remark * has_mates)
    draft.put("network.critic", "shared")  # The network's own value only bootstraps a truncated game.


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
    exact = length == wanted and len(set(cuts.values())) == 1 and not side.live
    if side.live:
        remark = "Games are cut and bootstrapped only where an update ends."
    draft.put("ppo.length", length, at(*cuts), approximately="" if exact else remark)
    remark = f"An update is {games:,} games of {length} steps."
    if side.live:
        remark = f"An update is {games * length:,} steps, which the arenas share."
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
    if any(role.layout.continuous for role in side.spec.roles):
        remark = (
            "Continuous actions are clipped and not squashed, and their deviation is the same in every state."
        )
        draft.put("sac.deviation", _SAC_DEVIATION, at("trainer"), approximately=remark)
        draft.put("sac.continuous_temperature", given.init_entcoef, at("init_entcoef"))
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


def _cloning(draft: Draft, behavior: Behavior) -> None:
    given = behavior.settings
    name = "behavioral_cloning" if given.behavioral_cloning else "pretraining"
    if (cloning := getattr(given, name)) is None:
        return

    def at(*keys: str) -> list[KeyPath]:
        return behavior.at(*(f"{name}.{key}" for key in keys))

    start, over = cloning.strength, (cloning.steps or given.max_steps) / given.max_steps
    end = start * max(0.0, 1 - 1 / over) if cloning.steps else start
    remark = "Cloning is a term of the policy's loss, where ML-Agents gives it gradient steps of its own."
    weight = {"start": start, "end": end, "over": min(over, 1.0)}
    draft.extend("imitation.files", cloning.demo_path, at("demo_path"))
    draft.put("imitation.weight", weight, at("strength", "steps"), approximately=remark)
    draft.put("imitation.minibatch", cloning.batch_size or given.batch_size or 1024, at("batch_size"))
