import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.errors import InputError
from sparring.games.catalog import make_game
from sparring.games.checks.compiled import AsHosted
from sparring.games.checks.playouts import play_out
from sparring.games.settings import GameSettings

KEY = jax.random.key(0)


def team_names(spec):
    return [[seat.name for seat in spec.seats if seat.team == team] for team in range(spec.num_teams)]


@pytest.mark.slow
def test_tag_follows_the_library_and_keeps_the_last_observation_of_a_truncated_game():
    game = make_game("jaxmarl:mpe_simple_tag_v3", max_steps=4, num_adversaries=2)
    env, step, returns = game.env, jax.jit(game.step), 0
    assert team_names(game.spec) == [["adversary_0", "adversary_1"], ["agent_0"]]
    assert [role.name for role in game.spec.roles] == ["adversary", "agent"]
    state, done = jax.jit(game.reset)(KEY), False
    while not done:
        assert game.status(state).acting.all()
        actions = tuple(jnp.int32(action) for action in (1, 2, 4))
        with jax.numpy_rank_promotion("allow"):
            seen, _, rewards, dones, _ = env.step_env(
                KEY, state.inner, dict(zip(env.agents, actions, strict=True))
            )
        state, reward = step(state, actions, KEY)
        np.testing.assert_allclose(reward, [rewards[name] for name in env.agents], atol=1e-5)
        for seat, name in enumerate(env.agents):
            np.testing.assert_allclose(game.observe(state, seat), seen[name], atol=1e-5)
        done, returns = dones["__all__"], returns + reward
    status = game.status(state)
    assert (status.truncated, status.terminated, status.alive.all()) == (True, False, True)
    assert state.inner.step >= 4
    np.testing.assert_allclose(status.utility, returns)


@pytest.mark.slow
def test_smax_has_masks_a_global_state_deaths_and_two_ways_to_end():
    game = make_game("jaxmarl:SMAX", scenario="3m", max_steps=1)
    assert (game.spec.teams.tolist(), len(game.spec.roles)) == ([0, 0, 0, 1, 1, 1], 1)
    start, step = jax.jit(game.reset)(KEY), jax.jit(game.step)
    assert game.global_state(start).shape == game.spec.global_state.shape == (game.env.state_size,)
    assert game.legal_actions(start, jnp.int32(0)).tolist() == [True] * 5 + [False] * 3  # Nobody is in range.

    def finish(dead):
        state = step(start, jnp.full(6, 4), KEY)[0]
        health = state.inner.unit_health.at[jnp.array(dead)].set(0)
        return game.status(
            step(state._replace(inner=state.inner.replace(unit_health=health)), jnp.full(6, 4), KEY)[0]
        )

    cut_off, won = finish([3]), finish([3, 4, 5])
    assert (cut_off.truncated, cut_off.terminated) == (True, False)
    assert cut_off.alive.tolist() == [True, True, True, False, True, True]
    assert (won.truncated, won.terminated) == (False, True)
    assert won.utility[0] > won.utility[3]


@pytest.mark.slow
def test_hanabi_is_played_in_turns():
    game = make_game("jaxmarl:hanabi")
    state, step, status, movers = jax.jit(game.reset)(KEY), jax.jit(game.step), jax.jit(game.status), []
    for _ in range(3):
        (mover,) = np.flatnonzero(status(state).acting)
        movers.append(mover)
        hint = np.flatnonzero(game.legal_actions(state, int(mover)))[-1]
        state, _ = step(state, jnp.full(2, hint), KEY)
    assert game.spec.turn_based
    assert movers[0] == movers[2] != movers[1]


@pytest.mark.slow
def test_teams_are_known_or_can_be_set():
    assert team_names(make_game("jaxmarl:MPE_simple_crypto_v3").spec) == [["alice_0", "bob_0"], ["eve_0"]]
    teams = [["agent_0", "agent_2"], ["agent_1"]]
    assert team_names(make_game(GameSettings(name="jaxmarl:MPE_simple_spread_v3", teams=teams)).spec) == teams


@pytest.mark.slow
def test_the_library_prints_nothing():
    code = "from sparring.games.catalog import make_game; make_game('jaxmarl:switch_riddle'); print('{}')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b"{}\n"


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("hanaby", {}, "Did you mean 'hanabi'"),
        ("storm", {}, "does not key observations"),
        ("MPE_simple_facmac_v1", {}, "prey is scripted"),
        ("MPE_simple_v3", {}, "one agent"),
        ("MPE_simple_tag_v3", {"max_step": 5}, "Did you mean 'max_steps'"),
        ("MPE_simple_tag_v3", {"max_steps": "many"}, "should be a number"),
    ],
)
def test_what_cannot_work_is_refused(name, args, message):
    with pytest.raises(InputError, match=message):
        make_game(f"jaxmarl:{name}", **args)


@pytest.mark.slow
def test_the_coin_games_time_limit_is_a_truncation():
    game = make_game("jaxmarl:coin_game", num_inner_steps=2, num_outer_steps=3)
    state, step, truncated = game.reset(KEY), jax.jit(game.step), []
    for _ in range(6):
        state, _ = step(state, jnp.zeros(2, int), KEY)
        truncated.append(bool(game.status(state).truncated))
    assert truncated == [False] * 5 + [True]


@pytest.mark.slow
def test_an_environment_with_nested_actions_gets_members_of_its_space(monkeypatch):
    """None of JaxMARL's own has such actions, so tag is given some, and pays only for members."""
    make_game("jaxmarl:MPE_simple_tag_v3")
    library, spaces = sys.modules["jaxmarl"], sys.modules["jaxmarl.environments.spaces"]
    space = spaces.Dict({"move": spaces.Discrete(5), "call": spaces.Tuple([spaces.Box(2, 3, (2,))])})

    class Calling(library.environments.SimpleTagMPE):
        def action_space(self, agent):
            return space

        def step_env(self, key, state, actions):
            moves = {name: action["move"] for name, action in actions.items()}
            seen, state, _, dones, infos = super().step_env(key, state, moves)
            return seen, state, {name: space.contains(each) for name, each in actions.items()}, dones, infos

    monkeypatch.setattr(library, "make", lambda name: Calling())
    game = AsHosted(make_game("jaxmarl:MPE_simple_tag_v3"))
    assert [(role.layout.branches, role.layout.continuous) for role in game.spec.roles] == [((5,), 2)] * 2
    playout = play_out(game, 0, float("inf"))
    assert playout.returns.tolist() == [playout.steps] * 4
    assert playout.steps > 0
