"""One behaviour written in each of ML-Agents' formats, and a way to see which keys have an effect."""

import copy
from contextlib import suppress

from sparring.errors import InputError
from sparring.experiments.documents import read_document
from sparring.experiments.loading import load_experiment

GHOST = """\
default:
  trainer: ppo
  batch_size: 256
  buffer_size: 2048
  time_horizon: 32
  max_steps: 3.0e4
  gamma: 0.9
  use_curiosity: true
  curiosity_strength: 0.05
  curiosity_enc_size: 24
  use_recurrent: false
  memory_size: 16
Pupil:
  max_steps: 2e5
  use_elo_rating: true
Shadow:
  trainer: ghost
  ghost_master_brain: Pupil
  ghost_num_policies: 4
  ghost_recent_ckpts_threshold: 7
  ghost_prob_sample_only_recent: 0.7
  beta: 0.1
"""
FLAT = """\
default:
  trainer: ppo
  batch_size: 256
  buffer_size: 2048
  learning_rate: 1e-3
  beta: 0.01
  epsilon: 0.3
  lambd: 0.9
  num_epoch: 2
  hidden_units: 64
  time_horizon: 32
  reward_signals:
    extrinsic: {gamma: 0.5}
    curiosity: {strength: 0.5}
Racket:
  max_steps: 2e5
  hidden_units: 24
  num_layers: 3
  normalize: true
  use_recurrent: true
  memory_size: 16
  sequence_length: 32
  reward_signals:
    extrinsic: {gamma: 0.95, strength: 1.0}
  self_play: {window: 7, play_against_current_self_ratio: 0.25, save_steps: 5000, swap_steps: 100}
"""
TRANSITIONAL = "behaviors:\n" + "".join(f"  {line}\n" for line in FLAT.splitlines())
CURRENT = """\
default_settings:
  hyperparameters:
    batch_size: 256
    learning_rate: 1e-3
  network_settings: {normalize: true, hidden_units: 64}
  self_play: {window: 7}
behaviors:
  Racket:
    trainer_type: ppo
    hyperparameters:
      buffer_size: 2048
      beta: 0.01
      epsilon: 0.3
      lambd: 0.9
      num_epoch: 2
    network_settings:
      hidden_units: 24
      num_layers: 3
      memory: {memory_size: 16, sequence_length: 32}
    reward_signals:
      extrinsic: {gamma: 0.95}
    max_steps: 2e5
    time_horizon: 32
    summary_freq: 1000
    init_path: null
    self_play:
      play_against_latest_model_ratio: 0.25
      save_steps: 5000
      team_change: 9000
env_settings: {num_envs: 2, env_args: [a, b]}
engine_settings: {time_scale: 20}
"""
UNEQUAL = """\
behaviors:
  Goalie:
    trainer_type: poca
    max_steps: 6000
    hyperparameters: {learning_rate: 0.001}
    self_play: {save_steps: 1000, team_change: 4000, window: 3}
  Striker:
    trainer_type: poca
    max_steps: 6000
    hyperparameters: {learning_rate: 0.002}
    self_play: {save_steps: 1000, team_change: 4000, window: 5}
  Walker:
    trainer_type: a_plugin
"""
CURRICULUM = """\
behaviors:
  Kick: {max_steps: 2000, self_play: {initial_elo: 1000}}
environment_parameters:
  wind: 3
  team_size: 1
  shaping:
    curriculum:
      - name: Easy
        value: 1.0
        completion_criteria: {measure: progress, behavior: Kick, threshold: 0.1, min_lesson_length: 5}
      - name: Harder
        value: {sampler_type: constant, sampler_parameters: {value: 0.5}}
        completion_criteria: {measure: progress, threshold: 0.4}
      - name: Bare
        value: 0
"""
_OTHER_WORDS = {"constant": "linear", "linear": "constant", "ppo": "poca", "poca": "ppo"}


def silent_keys(path, game, behavior=None):
    """The keys that can be changed without changing the experiment, a note saying so, or a refusal.

    A value may be exact and yet the only one possible, as a second side's is when it equals the first's.
    """
    experiment, origin = load_experiment(path, game=game, behavior=behavior)
    silent = []
    for key, changed in _each_change(read_document(path).data):
        if not _is_noted(key, origin):
            with suppress(InputError):
                other, other_origin = load_experiment(changed, game=game, behavior=behavior)
                if other == experiment and not _is_noted(key, other_origin):
                    silent.append(key)
    return silent


def _is_noted(key, origin):
    return any(f"{key}.".startswith(f"{note.key}.") for note in origin.notes)


def _each_change(data, path=()):
    node = data
    for key in path:
        node = node[key]
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from _each_change(data, (*path, key))
        return
    holder = changed = copy.deepcopy(data)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = _another(node)
    yield ".".join(map(str, path)), changed


def _another(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value // 2 if value > 1 else value / 2 or 0.5
    return _OTHER_WORDS.get(value, f"{value}_2")
