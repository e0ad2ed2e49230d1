"""The official `mlagents_envs` drives builds, and this prints what it decodes, as a line of JSON for each.

    python ml_agents_oracle.py CALLS SEED BUILD...

It runs in ML-Agents' own Python. That package listens on every interface, so run it in a network namespace.
"""

import json
import sys

import numpy as np
from mlagents_envs.base_env import ActionTuple
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel


def drive(build, calls, seed, port):
    channels = engine, parameters, statistics = (
        EngineConfigurationChannel(),
        EnvironmentParametersChannel(),
        StatsSideChannel(),
    )
    engine.set_configuration_parameters(84, 84, 5, 20.0, -1, 60)
    parameters.set_float_parameter("length", 2.0)
    parameters.set_uniform_sampler_parameters("wind", -1.0, 1.0, 1)
    parameters.set_gaussian_sampler_parameters("mass", 5.0, 0.5, 2)
    parameters.set_multirangeuniform_sampler_parameters("size", [(1.0, 2.0), (4.0, 8.0)], 3)
    game = UnityEnvironment(build, base_port=port, seed=seed, no_graphics=True, side_channels=list(channels))
    game.reset()
    records = []
    for call in range(calls):
        if call:
            game.step()
        for name, spec in game.behavior_specs.items():
            decisions, ends = game.get_steps(name)
            records += [
                record(call, name, each, row) for each in (decisions, ends) for row in range(len(each))
            ]
            if len(decisions):
                game.set_actions(name, in_turn(spec.action_spec, decisions, call))
    game.close()
    told = {name: [value for value, _ in values] for name, values in statistics.get_and_reset_stats().items()}
    return {"records": records, "statistics": told}


def record(call, name, steps, row):
    done = hasattr(steps, "interrupted")
    masks = [] if done else steps.action_mask or []
    return {
        "call": call,
        "behaviour": name,
        "agent": int(steps.agent_id[row]),
        "done": done,
        "cut_short": done and bool(steps.interrupted[row]),
        "group": int(steps.group_id[row]),
        "reward": float(steps.reward[row]),
        "group_reward": float(steps.group_reward[row]),
        "sensors": [sensor[row].tolist() for sensor in steps.obs],
        "forbidden": [bool(each) for branch in masks for each in branch[row]],
    }


def in_turn(spec, decisions, call):
    turns = call + np.arange(len(decisions))
    choices = np.zeros((len(turns), spec.discrete_size), np.int32)
    for branch, forbidden in enumerate(decisions.action_mask or []):
        for row, turn in enumerate(turns):
            allowed = np.flatnonzero(~forbidden[row])
            choices[row, branch] = allowed[turn % len(allowed)]
    return ActionTuple(np.tile(turns[:, None] % 9 / 4 - 1, spec.continuous_size), choices)


if __name__ == "__main__":
    for port, build in enumerate(sys.argv[3:], 5005):
        print(json.dumps(drive(build, int(sys.argv[1]), int(sys.argv[2]), port)), flush=True)
