"""These bots choose by tree search: `mcts:N` with random rollouts, and `search:N:POLICY` with a network."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Shaped

from sparring.errors import InputError
from sparring.games.spec import Role
from sparring.policies.actors import Choice, Inputs
from sparring.policies.network import Network
from sparring.policies.neural import Policy
from sparring.policies.values import require_value
from sparring.search import rules
from sparring.search.compiled import CompiledSimulator
from sparring.search.evaluators import ByNetwork, by_rollout
from sparring.search.hosted import CopyState, HostedSimulator
from sparring.search.loop import Roots, search
from sparring.search.returns import by_returns
from sparring.search.simulator import Position
from sparring.search.tree import Tree

SHARPENING = 3.0
"""AlphaZero delivers its logits times this, so that sampling from them plays nearly as well as their best."""
_TEMPERATURE, _EXPLORATION = 2.0, 1.0
"""With more simulations than in training, it pays to trust the values more, and the priors less."""


def roots_of(game: Any, inputs: Inputs) -> Roots:
    """Give the positions of an actor's rows, with the simulator of the game that the actor was handed."""
    position = Position.ongoing(game.spec, inputs.seat, inputs.observation, inputs.legal)
    if isinstance(game, HostedSimulator):
        return Roots(game, CopyState(inputs.game, jnp.zeros_like(inputs.game)), position)
    return Roots(CompiledSimulator(game), inputs.state(), position)


class Predictor(eqx.Module):
    """A predictor reads a network that search has trained, as a prior and the teams' utilities."""

    network: Network
    unit: float = eqx.field(static=True)
    """The value head's outputs count in multiples of this utility."""
    bounded: bool = eqx.field(static=True)
    """The unit is the game's stake, which no utility exceeds, so the outputs pass through tanh."""
    temperature: float = eqx.field(static=True, default=1.0)

    def __call__(self, observation: Shaped[Array, "N D"]) -> tuple[Float[Array, "N A"], Float[Array, "N _"]]:
        logits, outputs = self.network.logits_and_values(observation)
        return logits / self.temperature, self.unit * (jnp.tanh(outputs) if self.bounded else outputs)


class SoftenedPredictor(eqx.Module):
    """This predictor reads a network that was trained without search, as by PPO.

    Such a policy is so sure of its move that search would try no other. So the temperature grows with its
    logits' standard deviation. Its value is a return, which is kept within the utilities' range.
    """

    network: Network
    unit: float = eqx.field(static=True)

    def __call__(self, observation: Shaped[Array, "N D"]) -> tuple[Float[Array, "N A"], Float[Array, "N _"]]:
        logits, values = self.network.logits_and_values(observation)
        temperature = _TEMPERATURE * jnp.maximum(logits.std(axis=1, keepdims=True), 1.0)
        return logits / temperature, values[:, :1].clip(-0.99 * self.unit, 0.99 * self.unit)


@dataclass(frozen=True)
class RolloutSearch:
    """This bot plays by UCT, and values each new node by one random game."""

    simulations: int
    on_host, memory_size = False, 0
    unit = 1.0
    """As in OpenSpiel's bot, the constants are for utilities of this size."""

    @property
    def name(self) -> str:
        return f"mcts:{self.simulations}"

    def grow(self, roots: Roots, key: PRNGKeyArray) -> Tree:
        return search(roots, by_rollout, rules.UCT(), rules.UCT(), self.simulations, key, proofs=False)

    def act(self, game: Any, role: Role, inputs: Inputs, random: PRNGKeyArray) -> Choice:
        edges = self.grow(roots_of(game, inputs), random).root_edges()
        return Choice(rules.most_visited(edges, self.unit))


class NetworkSearch(eqx.Module):
    """This bot plays by PUCT, with a network's priors and values, and passes proven results up the tree.

    Two bots that always played their best move would repeat one game. So unless it is `greedy`, this one
    draws among the moves that it finds as good as the best.
    """

    predictor: Predictor | SoftenedPredictor
    simulations: int = eqx.field(static=True)
    name: str = eqx.field(static=True)
    greedy: bool = eqx.field(static=True, default=False)
    sums_rewards: bool = eqx.field(static=True, default=False)
    """The predictor leaves out the rewards so far, so the search counts those that it passes."""
    on_host, memory_size = False, 0

    @property
    def unit(self) -> float:
        return self.predictor.unit

    def grow(self, roots: Roots, key: PRNGKeyArray) -> Tree:
        rule, by_network = rules.PUCT(self.unit, _EXPLORATION), ByNetwork(self.predictor)
        roots, evaluate = by_returns(roots, by_network) if self.sums_rewards else (roots, by_network)
        return search(roots, evaluate, rule, rule, self.simulations, key, proofs=True)

    def act(self, game: Any, role: Role, inputs: Inputs, random: PRNGKeyArray) -> Choice:
        search_key, choice_key = jax.random.split(random)
        edges = self.grow(roots_of(game, inputs), search_key).root_edges()
        if self.greedy:
            return Choice(rules.most_visited(edges, self.unit))
        return Choice(rules.drawn_among_best(edges, self.unit, choice_key))


SearchBot = RolloutSearch | NetworkSearch


def predictor_of(policy: Policy, unit: float) -> Predictor | SoftenedPredictor:
    """Read a policy's network as search does, or refuse one that cannot value a position by itself."""
    header, (network,) = policy.header, policy.networks.values()
    require_value(policy.name, header)
    if network.memory_size or network.reads_global_state:
        has = "memory" if network.memory_size else "a central critic"
        raise InputError(f"{policy.name} has {has}, and search values a position by its observation alone.")
    if header.value_unit is None:
        return SoftenedPredictor(network, unit)
    return Predictor(network, header.value_unit, header.game.stake is not None, SHARPENING * _TEMPERATURE)
