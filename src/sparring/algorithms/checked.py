"""An algorithm that the user has written, with a check of each thing that it returns."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from sparring import plugins, user_code
from sparring.algorithms.algorithm import Experience, Losses, Numbers, Plan, Weights
from sparring.algorithms.description import Description
from sparring.algorithms.ppo import PPO
from sparring.errors import InputError, SettingError
from sparring.games.spec import GameSpec
from sparring.policies.network import Networks


class CheckedAlgorithm:
    """This wraps the user's algorithm. The checks are of shapes, so compiled code pays nothing.

    It equals only itself, so no run uses code that was compiled for an algorithm with other arguments.
    """

    def __init__(self, reference: str, args: dict[str, Any], optimiser: str) -> None:
        self._algorithm = plugins.call_factory(reference, **args)
        for method in ("start", "improve", "published"):
            if not callable(getattr(self._algorithm, method, None)):
                raise InputError(f"{reference} has no method `{method}`. Subclass sparring.PPO or Algorithm.")
        if optimiser != "adam":
            if not isinstance(self._algorithm, PPO):
                raise SettingError("ppo.optimiser", f"{reference} is no PPO, and so keeps its own optimiser")
            self._algorithm = self._algorithm.with_optimiser(optimiser)
        self._description = _description_of(self._algorithm)
        self.imitates = getattr(self._algorithm, "imitates", False)

    def describe(self) -> Description:
        return self._description

    def start(self, spec: GameSpec, networks: Networks, key: PRNGKeyArray) -> Any:
        state = user_code.call(self._algorithm.start, spec, networks, key)
        # A Python number would be taken for a constant, and so be neither updated nor saved.
        return jax.tree.map(lambda leaf: jnp.asarray(leaf) if isinstance(leaf, int | float) else leaf, state)

    def improve(
        self, plan: Plan, numbers: Numbers, weights: Weights, experience: Experience, key: PRNGKeyArray
    ) -> tuple[Weights, Losses]:
        method, copy = self._algorithm.improve, jax.tree.map(lambda leaf: leaf, weights)  # It may edit dicts.
        match returned := user_code.call(method, plan, numbers, copy, experience, key):
            case (Weights() as improved, dict() as losses):
                _require_like(weights, improved, method, "weights")
            case _:
                wanted = "`weights._replace(...)` and a dict of numbers"
                raise user_code.wrong_return(method, wanted, _outline(returned))
        for name, each in losses.items():
            if not (isinstance(name, str) and eqx.is_array_like(each) and not jnp.shape(each)):
                raise user_code.wrong_return(method, "one number for each name in its dict", _outline(losses))
        kept = {role: network for role, network in weights.networks.items() if role not in plan.trained}
        named = {_logged_as(name): jnp.asarray(each) for name, each in losses.items()}
        return improved._replace(networks=improved.networks | kept), named

    def published(self, weights: Weights) -> Networks:
        networks = user_code.call(self._algorithm.published, weights)
        _require_like(weights.networks, networks, self._algorithm.published, "networks")
        return networks


def _description_of(algorithm: Any) -> Description:
    method = getattr(algorithm, "describe", Description)  # The class need not inherit from `Algorithm`.
    if not isinstance(given := user_code.call(method), Description):
        raise user_code.wrong_return(method, "a `sparring.Description`", given)
    metrics = {_logged_as(name): metric for name, metric in given.metrics.items()}
    return replace(given, metrics=metrics, entropy=given.entropy and _logged_as(given.entropy))


def _logged_as(name: str) -> str:
    return name if "/" in name else f"user/{name}"


def _require_like(wanted: Any, given: Any, method: Callable[..., Any], what: str) -> None:
    ours, theirs = (dict(jax.tree.leaves_with_path(_outline(tree))) for tree in (wanted, given))
    for path in ours | theirs:
        if ours.get(path) != theirs.get(path):
            place = what + jax.tree_util.keystr(path)
            found = f"{theirs.get(path, 'nothing')} as {place}, in place of {ours.get(path, 'nothing')}"
            raise user_code.wrong_return(method, f"{what} in the shapes and types that it got", found)


def _outline(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: f"{leaf.dtype}{list(leaf.shape)}" if eqx.is_array(leaf) else leaf, tree)
