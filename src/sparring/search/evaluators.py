"""An evaluator turns a position into a leaf, by a random rollout or by asking a network."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, Shaped

from sparring.games.contract import State
from sparring.games.spec import GameSpec
from sparring.search.simulator import Position, Simulator
from sparring.search.tree import Leaf, pick


def by_rollout(simulator: Simulator, states: State, position: Position, key: PRNGKeyArray) -> Leaf:
    """Value a position by one random game. Its priors are random too, and only order the untried moves."""
    order_key, moves_key = jax.random.split(key)
    over = position.terminated | position.truncated
    value = jnp.where(over[:, None], position.utility, simulator.roll_out(states, ~over, moves_key))
    return _leaf(simulator.spec, position, jax.random.uniform(order_key, position.legal.shape), value)


@dataclass(frozen=True)
class ByNetwork:
    """This evaluator asks a network, also about a truncated game. It sees a win in one move for itself."""

    predict: Callable[[Shaped[Array, "G D"]], tuple[Float[Array, "G A"], Float[Array, "G _"]]]
    """It gives the logits, and the values of the mover's team and perhaps of the teams that follow it."""

    def __call__(self, simulator: Simulator, states: State, position: Position, key: PRNGKeyArray) -> Leaf:
        spec, (logits, values) = simulator.spec, self.predict(position.observation)
        value = by_team(spec, jnp.asarray(spec.teams)[position.mover], values)
        leaf = _leaf(spec, position, logits, value)
        if spec.stake is None or (endings := simulator.endings(states, position.legal)) is None:
            return leaf
        own = leaf.team[:, None] == jnp.arange(spec.num_teams)[None]
        wins = ((endings >= spec.stake) & own[None]).any(axis=2) & ~leaf.final[None]
        won = wins.any(axis=0)
        utility = pick(endings, wins.argmax(axis=0))
        logits = jnp.where(won[:, None] & ~wins.T, -jnp.inf, leaf.logits)
        value = jnp.where(won[:, None], utility, leaf.value)
        return Leaf(leaf.team, logits, value, leaf.exact | won, leaf.final | won)


def by_team(spec: GameSpec, team: Int[Array, "G"], values: Float[Array, "G _"]) -> Float[Array, "G P"]:
    """Put values that start from the mover's team in the order of the teams.

    If only the mover's is given, the other teams share its opposite.
    """
    teams = spec.num_teams
    place = (jnp.arange(teams)[None] - team[:, None]) % teams
    if values.shape[1] == teams:
        return jnp.take_along_axis(values, place, axis=1)
    return jnp.where(place == 0, values, -values / (teams - 1))


def _leaf(spec: GameSpec, position: Position, logits: Array, value: Array) -> Leaf:
    return Leaf(
        team=jnp.asarray(spec.teams)[position.mover],
        logits=jnp.where(position.legal & ~position.terminated[:, None], logits, -jnp.inf),
        value=jnp.where(position.terminated[:, None], position.utility, value),
        exact=position.terminated,
        final=position.terminated | position.truncated,
    )
