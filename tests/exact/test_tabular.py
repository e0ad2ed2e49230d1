import random

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from open_spiel.python import policy

from sparring.exact.enumeration import tree_of
from sparring.exact.limits import SMALL, NotEnumerableError
from sparring.exact.tabular import compiled_form
from sparring.games import compiled, conformance
from sparring.games.catalog import make_game
from sparring.games.checker import check_game

from toys import spiel_policies

DRAWS = 4096
GAMES = [
    "leduc_poker(suit_isomorphism=True)",  # Unequal chances, at the deal and later.
    "kuhn_poker(players=3)",
    "goofspiel(num_cards=3,imp_info=True)",
    "pig(winscore=3,horizon=4,diceoutcomes=3)",  # Perfect information, and chance may end the game.
    "repeated_game(stage_game=matrix_pd(),num_repetitions=3)",  # Paid at each step.
    "deep_sea",  # Imperfect recall.
]


def look(game, state):
    def view(seat):
        observation = game.spec.encode("player", seat, game.observe(state, seat), jnp)
        return observation, game.legal_actions(state, seat)

    return game.status(state), *jax.vmap(view)(jnp.arange(game.spec.num_seats))


@eqx.filter_jit
def draw(game, state, actions, deal, seed):
    """Many outcomes of one move, or of the deal."""

    def one(key):
        stepped, reward = game.step(state, actions, key)
        drawn = jnp.where(deal, game.reset(key), stepped)
        return drawn, reward

    return jax.vmap(one)(jax.random.split(jax.random.key(seed), DRAWS))


def outcomes(state, chance=1.0):
    if not state.is_chance_node():
        return [(state, chance)]
    return [
        each for action, p in state.chance_outcomes() for each in outcomes(state.child(action), chance * p)
    ]


def compare(spec, ours, theirs):
    status, observations, legal = ours
    assert status.terminated == theirs.is_terminal()
    assert status.acting.tolist() == [bool(theirs.legal_actions(seat)) for seat in range(spec.num_seats)]
    assert status.utility == pytest.approx(theirs.returns())
    assert not observations[~status.acting, : spec.roles[0].observation.size].any()
    for seat in np.flatnonzero(status.acting):
        observation, mask = spiel_policies.sight(spec, theirs, int(seat))
        assert observations.dtype == observation.dtype
        assert (observations[seat].tolist(), legal[seat].tolist()) == (observation.tolist(), mask.tolist())


def play(theirs, generator):
    """Make a random move. The entry of a waiting seat means nothing, so it is random too."""
    anything = range(theirs.get_game().num_distinct_actions())
    actions = [
        generator.choice(theirs.legal_actions(seat) or anything) for seat in range(theirs.num_players())
    ]
    if theirs.is_simultaneous_node():
        theirs.apply_actions(actions)
    else:
        theirs.apply_action(actions[theirs.current_player()])
    return np.array(actions, np.int32)


@pytest.mark.parametrize("name", GAMES)
def test_lockstep_with_openspiel_and_the_odds_of_each_chance_event(name):
    hosted, generator = make_game(f"openspiel:{name}"), random.Random(0)
    game, looking = compiled_form(hosted, SMALL), eqx.filter_jit(look)
    assert game.spec == hosted.spec
    for _ in range(25):
        theirs, before = hosted.instance.game.new_initial_state(), None
        state, actions = np.int32(0), np.zeros(game.spec.num_seats, np.int32)
        while True:
            seed = np.int32(generator.getrandbits(31))
            states, rewards = jax.device_get(draw(game, state, actions, np.bool_(before is None), seed))
            # Both sides list a move's outcomes in the same order, which pairs them up.
            _, paired, counts = np.unique(states, return_inverse=True, return_counts=True)
            candidates, chances = zip(*outcomes(theirs), strict=True)
            spread = np.sqrt(np.multiply(chances, np.subtract(1, chances)) / DRAWS)
            assert (np.abs(counts / DRAWS - chances) <= 5 * spread + 1e-9).all()
            state, theirs = states[0], candidates[paired[0]]
            compare(game.spec, jax.device_get(looking(game, state)), theirs)
            if before is not None:
                assert rewards[0] == pytest.approx(np.subtract(theirs.returns(), before))
            if theirs.is_terminal():
                break
            before, actions = theirs.returns(), play(theirs, generator)


class FirstSeatBold(policy.UniformRandomPolicy):
    """Seat 0 plays its highest action, so that no seat's return is zero by symmetry."""

    def action_probabilities(self, state, player_id=None):
        uniform = super().action_probabilities(state, player_id)
        seat = state.current_player() if player_id is None else player_id
        return {max(uniform): 1.0} if seat == 0 else uniform


@pytest.mark.slow
@pytest.mark.parametrize("name", GAMES[:3])
def test_a_batch_of_random_games_earns_what_openspiel_expects(name):
    hosted = make_game(f"openspiel:{name}")
    game, count = compiled_form(hosted), 20_000

    def step(carry, key):
        states, live, returns = carry
        choose, chance = jax.random.split(key)
        legal = compiled.view(game, states).legal["player"]
        highest = legal.shape[-1] - 1 - legal[:, 0, ::-1].argmax(axis=-1)
        actions = jax.random.categorical(choose, jnp.where(legal, 0.0, -jnp.inf))
        actions = actions.at[:, 0].set(jnp.where(game.views[states, 0] > 0, highest, actions[:, 0]))
        states, outcome = compiled.step(game, states, {"player": actions}, chance)
        return (states, live & ~outcome.done, returns + live[:, None] * outcome.reward), None

    keys = jax.random.split(jax.random.key(0), 9)
    start = (
        compiled.reset(game, keys[0], count),
        jnp.ones(count, bool),
        jnp.zeros((count, game.spec.num_seats)),
    )
    (_, live, returns), _ = jax.device_get(jax.lax.scan(step, start, keys[1:]))
    theirs = hosted.instance.game
    expected = spiel_policies.returns(theirs, FirstSeatBold(theirs))
    assert not live.any()
    assert (np.abs(returns.mean(axis=0) - expected) < 4 * returns.std(axis=0) / np.sqrt(count)).all()


def test_it_keeps_the_contract_with_several_roles():
    settings = make_game("openspiel:kuhn_poker").settings
    hosted = make_game(settings.model_copy(update={"roles": {"a": ("player_0",), "b": ("player_1",)}}))
    game = conformance.validate(compiled_form(hosted), "kuhn")
    assert [role.name for role in game.spec.roles] == ["a", "b"]
    assert check_game(game, games=50).errors == ()


def test_it_shares_the_hosted_games_tree():
    hosted = make_game("openspiel:kuhn_poker(players=3)")
    assert tree_of(compiled_form(hosted)) is tree_of(hosted)


def test_a_game_with_imperfect_recall_is_compiled_but_not_evaluated():
    game = compiled_form(make_game("openspiel:deep_sea"))
    with pytest.raises(NotEnumerableError, match="imperfect recall"):
        tree_of(game)


def test_a_large_game_is_refused():
    with pytest.raises(NotEnumerableError, match="more than 20,000 nodes"):
        compiled_form(make_game("openspiel:connect_four"), SMALL)
