"""An analysis says what a policy or a searching bot makes of the positions in a batch of games."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from sparring.compiling import jit
from sparring.errors import InputError
from sparring.games.contract import State, View
from sparring.games.spec import GameSpec
from sparring.playing.batches import Batch
from sparring.playing.seating import Player
from sparring.policies.actors import Inputs
from sparring.policies.neural import Policy
from sparring.policies.searching import SearchBot, predictor_of, roots_of
from sparring.policies.values import value_of
from sparring.search import rules
from sparring.search.tree import NONE, ROOT, Tree, pick

LONGEST_LINE = 12


class Analysis(NamedTuple):
    """An analysis is of one position. Actions count from zero."""

    best: int
    value: float
    """The utility that the team to move can expect."""
    probabilities: np.ndarray
    """Each action's share of the search's visits, or without search its probability in the policy."""
    line: list[int]
    """The moves that the search expects, from `best` on. In a game with chance it has only that one."""
    proven: bool
    """The value is exact."""
    simulations: int


def analyse(player: Player, batch: Batch, states: State, key: PRNGKeyArray) -> list[Analysis]:
    """Analyse each game of a batch, none of which may be over."""
    require_analysable(player, batch.game.spec)
    view = batch.view(states, graph=False)
    if isinstance(player, Policy):
        return _without_search(player, view)
    assert isinstance(player, SearchBot)
    found = jax.device_get(_searched(player, batch.rules, states, view, key))
    batch.raise_deferred()
    return [
        Analysis(
            int(line[0]), float(value), shares, line[line != NONE].tolist(), bool(proven), player.simulations
        )
        for value, shares, line, proven in zip(*found, strict=True)
    ]


def require_analysable(player: Player, spec: GameSpec) -> None:
    if not (spec.turn_based and len(spec.roles) == 1 and spec.roles[0].layout.single_choice):
        raise InputError(
            f"Only a game of turns, with one role and Discrete actions, has one best move: {spec}"
        )
    if isinstance(player, Policy):
        predictor_of(player, 1.0)  # It refuses a policy that cannot value a position by itself.
    elif not isinstance(player, SearchBot):
        raise InputError(f"{player.name} has no value. Use a trained policy, search:N:POLICY or mcts:N.")


def _without_search(policy: Policy, view: View) -> list[Analysis]:
    inputs, (network,) = inputs_of(view, None), policy.networks.values()
    logits, outputs = network.logits_and_values(inputs.observation)
    values = value_of(policy.header, np.asarray(outputs[:, 0]))
    found = values, np.asarray(jax.nn.softmax(logits, where=inputs.legal))
    return [
        Analysis(best := int(shares.argmax()), float(value), shares, [best], False, 0)
        for value, shares in zip(*found, strict=True)
    ]


def inputs_of(view: View, states: State) -> Inputs:
    (observation,), (legal,), games = view.observation.values(), view.legal.values(), len(view.acting)
    rows, nothing = jnp.arange(games), jnp.zeros((games, 0))
    seen = view.acting.argmax(axis=1), observation[:, 0], legal[:, 0]
    return Inputs(rows, rows, *seen, nothing, nothing, nothing, states)


@jit
def _searched(bot: SearchBot, game: Any, states: State, view: View, key: PRNGKeyArray) -> Any:
    roots = roots_of(game, inputs_of(view, states))
    tree = bot.grow(roots, key)
    line = _line(tree, bot.unit, LONGEST_LINE if roots.simulator.deterministic else 1)
    edges, best = tree.root_edges(), line[:, 0]
    # A proof can come late, and leave the best move with few visits.
    visits = jnp.where(rules.of_move(edges.proven, best)[:, None], rules.proven_best(edges), edges.visits)
    value = rules.of_move(rules.completed_values(edges), best)
    return value, visits / visits.sum(axis=1, keepdims=True), line, tree.exact[ROOT]


def _line(tree: Tree, unit: float, length: int) -> Any:
    def follow(node: Any, _: None) -> tuple[Any, Any]:
        edges = tree.edges(node)
        action, known = rules.most_visited(edges, unit), (node != NONE) & edges.legal.any(axis=1)
        # A node that wins in one move is never visited, and has priors only for the moves that win.
        known &= (edges.visits.sum(axis=1) > 0) | pick(tree.exact, node)
        return jnp.where(known, pick(tree.child, node, action), NONE), jnp.where(known, action, NONE)

    return jax.lax.scan(follow, jnp.full_like(tree.team[ROOT], ROOT), length=length)[1].T
