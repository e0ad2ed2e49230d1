from contextlib import closing

import equinox as eqx
import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest

from sparring.games import compiled
from sparring.games.catalog import make_game
from sparring.playing.analysis import analyse
from sparring.playing.batches import open_batch
from sparring.policies.searching import NetworkSearch, RolloutSearch
from sparring.search import rules
from sparring.search.compiled import CompiledSimulator
from sparring.search.evaluators import ByNetwork
from sparring.search.loop import Roots, search

from toys.search_games import DRAW, KNOWN, Fork, hosted

KEY = np.zeros(2, np.uint32)


class Guess(eqx.Module):
    """This stands for a network. It has no preference, and values a position by its first move."""

    worth: jax.Array = eqx.field(converter=jnp.array, default=0.0)
    unit = 1.0

    def __call__(self, observation):
        return jnp.zeros((len(observation), 2)), self.worth * observation[:, 1:2]


def analysed(game, bot):
    with closing(open_batch(game, 16)) as batch:
        return analyse(bot, batch, batch.reset(KEY), KEY)


def cases(*quick):
    return [pytest.param(name, marks=() if name.endswith(quick) else pytest.mark.slow) for name in KNOWN]


@pytest.mark.parametrize("name", KNOWN)
def test_search_finds_the_known_move_and_value(name):
    game, best, value = KNOWN[name]
    found = analysed(game, NetworkSearch(Guess(), 300, "search"))
    assert [each.best for each in found] == [best] * 16
    assert np.mean([each.value for each in found]) == pytest.approx(
        value, abs=0 if game.deterministic else 0.1
    )
    assert {each.proven for each in found} == {game.deterministic}


@pytest.mark.parametrize("name", cases("twice", "answered"))
def test_a_hosted_game_is_searched_on_copies(name):
    game, best, _ = KNOWN[name]
    assert [each.best for each in analysed(hosted(game), RolloutSearch(200))] == [best] * 16


@pytest.mark.parametrize("kind", [lambda game: game, pytest.param(hosted, marks=pytest.mark.slow)])
def test_a_truncated_game_takes_the_networks_value_and_proves_nothing(kind):
    game = kind(Fork([1, 1], [[DRAW, DRAW]] * 2, truncates=True))
    # The network speaks for seat 1, whose turn it would be.
    for worth, best, value in (-0.5, 1, 0.5), (0.5, 0, 0.0):
        first, *_ = analysed(game, NetworkSearch(Guess(worth), 20, "search"))
        assert (first.best, first.value, first.proven, first.line) == (best, value, False, [best])


@pytest.mark.parametrize("kind", [lambda game: game, pytest.param(hosted, marks=pytest.mark.slow)])
@pytest.mark.parametrize("simulations", [2, 20])
def test_a_critic_of_what_is_still_to_come_is_credited_with_the_rewards_on_the_way(kind, simulations):
    # Move 0 takes 0.75 at once, and move 1 leaves 0.5 for later, as the critic knows.
    game = kind(Fork([0, 0], [[[0.75, -0.75]] * 2, [[0.5, -0.5]] * 2], early=(0.75, 0.0)))
    first, *_ = analysed(game, NetworkSearch(Guess(0.5), simulations, "search", sums_rewards=True))
    assert (first.best, first.value) == (0, 0.75)


class WithoutWinCheck(CompiledSimulator):
    def endings(self, states, legal):
        return None


def towards_the_improved_policy(edges):
    """This is the paper's rule below the root, which is also mctx's."""
    policy = jax.nn.softmax(rules.SequentialHalving(None, 0, 0).improved_logits(edges))
    share = edges.visits / (1 + edges.visits.sum(axis=1, keepdims=True))
    return jnp.where(edges.legal, policy - share, -jnp.inf).argmax(axis=1)


@pytest.mark.parametrize(
    ("simulations", "considered"), [(24, 7), pytest.param(50, 4, marks=pytest.mark.slow)]
)
def test_gumbel_search_agrees_with_mctx(simulations, considered):
    game, random, count = make_game("connect_four"), np.random.default_rng(0), 128
    simulator, weights = WithoutWinCheck(game), random.normal(size=(84, 8)).astype(np.float32) / 4
    # Random moves in the columns' turn fill none of them, and lead to positions with threats.
    openings = np.array([random.permutation(np.arange(14) % 7)[:11] for _ in range(count)]).T

    def predict(observation):
        outputs = observation @ jnp.asarray(weights)
        return outputs[:, :7], jnp.tanh(outputs[:, 7:])

    def recurrent(_, key, action, states):
        over = jax.vmap(game.status)(states).terminated
        stepped, position = simulator.step(states, action, None, key)
        logits, value = predict(position.observation)
        reward = jnp.where(over, 0, rules.of_move(position.utility, states.moves % 2))
        going = ~(over | position.terminated)
        output = reward, -1.0 * going, jnp.where(position.legal, logits, -1e9), value[:, 0] * going
        fields = dict(zip(("reward", "discount", "prior_logits", "value"), output, strict=True))
        return mctx.RecurrentFnOutput(**fields), compiled.select(over, states, stepped)

    @jax.jit
    def both():
        def move(states, action):
            return simulator.step(states, action, None, KEY)

        states, positions = jax.lax.scan(move, compiled.reset(game, KEY, count), openings)
        position = jax.tree.map(lambda x: x[-1], positions)
        halving = rules.SequentialHalving(jnp.zeros((count, 7)), simulations, considered)
        rest = ByNetwork(predict), halving, towards_the_improved_policy, simulations, KEY
        tree = search(Roots(simulator, states, position), *rest, proofs=False)
        edges, (logits, value) = tree.root_edges(), predict(position.observation)
        root = mctx.RootFnOutput(prior_logits=logits, value=value[:, 0], embedding=states)
        options = {"max_num_considered_actions": considered, "gumbel_scale": 0.0}
        with jax.numpy_rank_promotion("allow"):
            theirs = mctx.gumbel_muzero_policy((), KEY, root, recurrent, simulations, **options)
        policy = jax.nn.softmax(halving.improved_logits(edges))
        ours = halving.answer(edges), edges.visits, policy, tree.exact.any(axis=0)
        wanted = theirs.action, theirs.search_tree.summary().visit_counts, theirs.action_weights
        return ours, wanted, ~positions.terminated.any(axis=0)

    *found, going = jax.device_get(both())
    (action, visits, policy, met_an_ending), wanted = jax.tree.map(lambda x: x[going], found)
    assert going.sum() > 64
    assert met_an_ending.sum() > 10
    np.testing.assert_array_equal(action, wanted[0])
    np.testing.assert_array_equal(visits, wanted[1])
    np.testing.assert_allclose(policy, wanted[2], atol=1e-4)
