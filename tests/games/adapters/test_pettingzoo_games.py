import numpy as np
import pytest
from gymnasium import spaces as gym
from hypothesis import given
from hypothesis import strategies as st

from sparring.errors import GameError
from sparring.games.adapters.pettingzoo import adapt
from sparring.games.hosted.game import Hosted
from sparring.games.settings import GameSettings

from toys.hosted_games import play
from toys.scripted_pettingzoo import Beat, Together, Turns
from toys.self_describing_games import Strict

SETTINGS = GameSettings(name="toy", workers=0)
FOUR = ("red_0", "red_1", "blue_0", "blue_1")
EVERYONE = (0, 1, 2, 3)
both_kinds = pytest.mark.parametrize("kind", [Turns, Together])


def hosted(kind, script, *args):
    """A game in which the script's first beat follows the first move."""
    return Hosted(
        lambda: adapt(kind([Beat(), *script] if issubclass(kind, Turns) else script, *args), SETTINGS),
        SETTINGS,
    )


def frames(game):
    history = [game.reset(5)]
    while not (history[-1].terminated or history[-1].truncated):
        history.append(game.step(dict.fromkeys(history[-1].observations, 1)))
    return history


def first_game(game):
    outcomes = play(game.batch(1), 14)[1::2]
    return outcomes[: 1 + next(index for index, outcome in enumerate(outcomes) if outcome.done[0])]


def sums_of_last(env):
    sums = dict.fromkeys(env.possible_agents, 0)
    env.reset()
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        sums[agent] += reward
        env.step(None if terminated or truncated else 0)
    return list(sums.values())


some = st.lists(st.integers(0, 3), max_size=2, unique=True).map(tuple)
first_agents = st.sampled_from([(0,), (2, 1), (0, 1, 3), EVERYONE])
rewards = st.tuples(*[st.integers(-5, 5)] * 4)
beats = st.builds(Beat, rewards, some, some, some, st.integers(0, 3))
endings = st.builds(
    lambda paid, cut, turn: Beat(paid, tuple(set(EVERYONE) - set(cut)), cut, (), turn),
    rewards,
    some,
    st.integers(0, 3),
)
scripts = st.builds(lambda middle, end: [*middle, end], st.lists(beats, max_size=12), endings)


@given(rewards, scripts, first_agents)
def test_each_seats_rewards_sum_to_its_last_rewards(opening, script, starters):
    def make():
        return Turns([Beat(opening), *script], FOUR, starters)

    expected = sums_of_last(make())
    game = Hosted(lambda: adapt(make(), SETTINGS), SETTINGS)
    history, outcomes = frames(game), first_game(game)
    assert np.sum([frame.reward for frame in history], axis=0).tolist() == expected == game.instance.env.paid
    assert sum(outcome.reward[0] for outcome in outcomes).tolist() == expected
    assert outcomes[-1].utility[0].tolist() == expected
    for frame in history:
        assert all(frame.alive[seat] and seen[1] == seat for seat, seen in frame.observations.items())


@given(scripts, first_agents)
def test_parallel_rewards_reach_agents_that_die_join_and_return(script, starters):
    game = hosted(Together, script, FOUR, starters)
    history = frames(game)
    assert np.sum([frame.reward for frame in history], axis=0).tolist() == game.instance.env.paid
    assert first_game(game)[-1].utility[0].tolist() == game.instance.env.paid


@pytest.mark.parametrize("selected_first", [0, 1])
def test_the_result_does_not_depend_on_who_is_selected_after_the_last_move(selected_first):
    (outcome,) = first_game(hosted(Turns, [Beat((1, -1), terminate=(0, 1), turn=selected_first)]))
    assert (outcome.reward.tolist(), outcome.rank.tolist()) == ([[1, -1]], [[0, 1]])


@both_kinds
@pytest.mark.parametrize(
    ("terminate", "truncate", "alive"),
    [((0, 1), (0, 1), [False, False]), ((0,), (1,), [False, True]), ((), (0, 1), [True, True])],
)
def test_either_flag_ends_an_agent_and_a_truncated_game_has_a_result(kind, terminate, truncate, alive):
    game = hosted(kind, [Beat((-1, 0), terminate, truncate)])
    (outcome,) = first_game(game)
    assert outcome.rank.tolist() == [[1, 0]]
    assert (outcome.truncated[0], outcome.cutoff.alive[0].tolist()) == (any(alive), alive)
    clock = 2 if kind is Turns else 1
    assert outcome.cutoff.observation["player"][0, 1].tolist() == ([clock, 1, 0, 1] if alive[1] else [0] * 4)


@both_kinds
def test_a_seat_that_dies_early_shares_its_teams_result(kind):
    game = hosted(kind, [Beat(terminate=(0,)), Beat((0, 4, 1, 1), terminate=EVERYONE)], FOUR)
    assert frames(game)[1].alive == [False, True, True, True]
    assert first_game(game)[-1].rank.tolist() == [[0, 1]]


@both_kinds
def test_a_declared_result_beats_shaped_rewards(kind):
    ending = Beat((9, 0), terminate=(0, 1), infos=({"result": "loss"}, {"result": "win"}))
    (outcome,) = first_game(hosted(kind, [ending]))
    assert (outcome.reward.tolist(), outcome.utility.tolist()) == ([[9, 0]], [[-1, 1]])
    assert outcome.rank.tolist() == [[1, 0]]


@both_kinds
def test_two_winners_are_an_error_with_the_seed_and_moves(kind):
    game = hosted(kind, [Beat(terminate=(0, 1), infos=({"result": "win"},) * 2)])
    for run, seed in ((frames, "5"), (first_game, r"\d+")):
        with pytest.raises(GameError, match=rf"(?s)contradict.*seed {seed} .*\[\{{0: \d"):
            run(game)


def test_the_environment_as_an_agent_has_no_seat():
    game = hosted(Turns, [Beat(turn=2), Beat((3, 0), turn=1), Beat(terminate=(0, 1, 2))], ("a", "b", "env"))
    history = frames(game)
    assert [list(frame.observations) for frame in history] == [[0], [1], []]
    assert history[-1].reward == [3, 0]


def test_each_decision_is_observed_once():
    game = hosted(Turns, [Beat(turn=1), Beat(turn=1), Beat(terminate=(0, 1))])
    frames(game)
    assert game.instance.env.observed == 3


def test_an_agent_that_is_never_removed_is_an_error():
    class Lingering(Turns):
        def _was_dead_step(self, action):
            pass

    with pytest.raises(GameError, match="_was_dead_step"):
        frames(hosted(Lingering, [Beat(terminate=(0, 1))]))


@both_kinds
@pytest.mark.parametrize("mask", [[0, 1, 1, 0, 1], (np.int8([0, 1]), np.int8([1, 0, 1]))])
def test_masks_in_the_info_may_come_by_branch(kind, mask):
    class Branched(kind):
        def action_space(self, agent):
            return gym.MultiDiscrete([2, 3])

    batch = hosted(Branched, [Beat(infos=({"action_mask": mask},))]).batch(1)
    assert play(batch, 1)[-1].legal["player"][0, 0].tolist() == [False, True, True, False, True]


@both_kinds
def test_a_truncation_with_a_declared_result_is_an_ending(kind):
    ending = Beat(truncate=(0, 1), infos=({"result": "loss"}, {"result": "win"}))
    (outcome,) = first_game(hosted(kind, [ending]))
    assert (outcome.truncated[0], outcome.cutoff.alive.any(), outcome.rank.tolist()) == (
        False,
        False,
        [[1, 0]],
    )


@both_kinds
def test_a_seat_that_is_truncated_alone_is_bootstrapped_from_what_it_saw_then(kind):
    *earlier, last = first_game(hosted(kind, [Beat(truncate=(1,)), Beat(), Beat(terminate=(0,))]))
    assert not any(outcome.cutoff.alive.any() for outcome in earlier)
    assert (last.truncated[0], last.cutoff.alive.tolist()) == (False, [[False, True]])
    assert last.cutoff.observation["player"][0, 1, :2].tolist() == [2 if kind is Turns else 1, 1]


@pytest.mark.parametrize(
    ("space", "action"), [("narrow", [[0.1, -0.1], [-0.3, 0.3]]), ("bytes", [[1, 3], [0, 2]])]
)
def test_actions_reach_the_game_as_members_of_its_own_space(space, action):
    batch = Hosted(lambda: adapt(Strict(space), SETTINGS), SETTINGS).batch(1)
    batch.reset(0)
    assert batch.step({"player": np.array([action])})[0].done.all()
