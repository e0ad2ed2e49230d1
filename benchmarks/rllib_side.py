"""RLlib's side of the speed benchmark: PPO by self-play on PettingZoo's Connect Four.

    benchmarks/rllib-env.sh
    taskset -c 0 .venv-rllib/bin/python benchmarks/rllib_side.py --envs 128 256 512 --seconds 30

The sizes are those of connect_four.yaml. One policy plays both seats, and samples and learns in this
process. The last line printed is JSON, with the moves per second for each number of environments.
"""

import argparse
import json
import os
import platform
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

THREADS = len(os.sched_getaffinity(0))
BOARD, COLUMNS = 84, 7
HIDDEN, EPOCHS, MINIBATCH = 128, 2, 1024
_OBJECT_STORE_BYTES = 100 * 2**20


@contextmanager
def private_ray() -> Iterator[None]:
    """A Ray of our own, on loopback, that leaves nothing behind. RLlib starts one even without runners.

    Ray reads its environment as it is imported, which is why this file imports it inside functions.
    """
    # Not under TMPDIR, which may be too long for the paths of Ray's sockets.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as scratch:
        # Without this file Ray asks cloud metadata addresses, even with usage statistics off.
        Path(scratch, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        os.environ.update(
            HOME=scratch,
            RAY_TMPDIR=scratch,
            RAY_USAGE_STATS_ENABLED="0",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # Keeps every socket on loopback, on Linux too.
            RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
            OMP_NUM_THREADS=str(THREADS),
            PYGAME_HIDE_SUPPORT_PROMPT="1",
        )
        import ray

        try:
            ray.init(
                address="local",
                num_cpus=THREADS,
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                log_to_driver=False,
            )
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            yield
        finally:
            ray.shutdown()


def masked_actor_critic() -> type:
    """An 84-128-128 ReLU trunk under both heads."""
    import torch
    from ray.rllib.core.columns import Columns
    from ray.rllib.core.rl_module.apis import ValueFunctionAPI
    from ray.rllib.core.rl_module.torch import TorchRLModule
    from torch import nn

    class MaskedActorCritic(TorchRLModule, ValueFunctionAPI):
        def setup(self) -> None:
            layers = (nn.Linear(BOARD, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU())
            self.trunk = nn.Sequential(*layers)
            self.actor, self.critic = nn.Linear(HIDDEN, COLUMNS), nn.Linear(HIDDEN, 1)

        def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
            return {Columns.ACTION_DIST_INPUTS: self._logits(batch, self._features(batch))}

        def _forward_train(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
            # Handing on the features spares the loss a second pass through the trunk.
            features = self._features(batch)
            return {Columns.ACTION_DIST_INPUTS: self._logits(batch, features), Columns.EMBEDDINGS: features}

        def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
            return self.critic(self._features(batch) if embeddings is None else embeddings).squeeze(-1)

        def _features(self, batch: dict[str, Any]) -> torch.Tensor:
            return self.trunk(batch[Columns.OBS][:, :BOARD])

        def _logits(self, batch: dict[str, Any], features: torch.Tensor) -> torch.Tensor:
            return self.actor(features).masked_fill(batch[Columns.OBS][:, BOARD:] == 0, -1e8)

    return MaskedActorCritic


def make_game(_: Any) -> Any:
    """connect_four_v3 as RLlib runs it fastest: no checking wrappers, and one vector in place of a dict."""
    import numpy as np
    from gymnasium.spaces import Box
    from pettingzoo.classic.connect_four.connect_four import raw_env
    from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv

    space = Box(0, 1, (BOARD + COLUMNS,), np.float32)

    class FlatConnectFour(raw_env):
        def observation_space(self, agent: str) -> Box:
            return space

        def observe(self, agent: str) -> np.ndarray:
            seen = super().observe(agent)
            return np.concatenate([seen["observation"].ravel(), seen["action_mask"]], dtype=np.float32)

    return PettingZooEnv(FlatConnectFour())


def make_ppo(envs: int, batch: int) -> Any:
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.tune.registry import register_env

    register_env("connect_four", make_game)
    modules = MultiRLModuleSpec(rl_module_specs={"shared": RLModuleSpec(masked_actor_critic())})
    return (
        PPOConfig()
        .environment("connect_four", disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=envs)
        .learners(num_learners=0)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=modules)
        .training(
            train_batch_size_per_learner=batch,
            num_epochs=EPOCHS,
            minibatch_size=MINIBATCH,
            lr=2e-3,
            entropy_coeff=0.05,
            use_kl_loss=False,
        )
        .debugging(seed=0, log_sys_usage=False)
        .build_algo()
    )


def moves_per_second(envs: int, batch: int, seconds: float) -> float:
    """Time whole iterations, after one to warm up, until `seconds` have passed."""
    ppo = make_ppo(envs, batch)
    try:
        before, start = moves_so_far(ppo.train()), time.perf_counter()
        while True:
            moves = moves_so_far(ppo.train()) - before
            if (elapsed := time.perf_counter() - start) >= seconds:
                return moves / elapsed
    finally:
        ppo.stop()


def moves_so_far(result: dict[str, Any]) -> int:
    """A step of RLlib's wrapper is one move: it dismisses the players of a finished game within the step."""
    return int(result["env_runners"]["num_env_steps_sampled_lifetime"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--envs", type=int, nargs="+", default=[128, 256, 512], help="environments to try")
    parser.add_argument("--seconds", type=float, default=30, help="the least time to measure each for")
    parser.add_argument("--batch", type=int, default=16384, help="moves in a train batch")
    arguments = parser.parse_args()
    if min(arguments.envs) < 1 or arguments.batch < MINIBATCH:
        parser.error(f"--envs must be at least 1, and --batch at least {MINIBATCH}")
    rates = {}
    with private_ray():
        import torch

        torch.set_num_threads(THREADS)
        for envs in arguments.envs:
            rates[envs] = moves_per_second(envs, arguments.batch, arguments.seconds)
            print(f"{envs} environments: {rates[envs]:,.0f} moves/s", file=sys.stderr)
    versions = {name: version(name) for name in ("ray", "torch", "pettingzoo")}
    versions["python"] = platform.python_version()
    report = {"versions": versions, "threads": THREADS, "batch": arguments.batch, "steps_per_second": rates}
    print(json.dumps(report))


if __name__ == "__main__":
    main()
