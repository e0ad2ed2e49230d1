from contextlib import closing

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.minimax import alpha_beta_search

import sparring
from sparring.errors import GameError, InputError
from sparring.games import compiled
from sparring.games.catalog import make_game
from sparring.playing.analysis import analyse
from sparring.playing.batches import open_batch
from sparring.policies.searching import NetworkSearch, RolloutSearch, predictor_of

from toys import small_runs
from toys.hosted_games import Pile, host
from toys.untrained_policies import make_policy, save_small

KEY = np.zeros(2, np.uint32)


def after(game, lines):
    """Give a batch's states after each game's own moves, which are equally many."""
    states = compiled.reset(game, KEY, len(lines))
    for actions in np.array(lines).T:
        states = step(game, states, actions)
    return states


@eqx.filter_jit
def step(game, states, actions):
    return compiled.step_in_place(game, states, {"player": actions[:, None]}, KEY)[0]


def moves(bot, game, states):
    with closing(open_batch(game, len(states.moves))) as batch:
        return np.array([each.best for each in analyse(bot, batch, states, KEY)])


@pytest.mark.parametrize(
    ("line", "best"),
    [([0, 6, 0, 6, 0, 6], 0), ([0, 6, 0, 6, 0, 6, 1], 6), ([2, 6, 2, 5, 2], 2), ([6, 0, 6, 1, 5, 2], 3)],
    ids=["first seat wins", "second seat wins", "second seat blocks", "first seat blocks"],
)
def test_mcts_takes_wins_and_blocks(line, best):
    game = make_game("connect_four")
    assert (moves(RolloutSearch(1500), game, after(game, [line] * 32)) == best).mean() > 0.95


@pytest.mark.slow
def test_one_simulation_picks_any_legal_move_and_no_other():
    game = make_game("tic_tac_toe")
    assert set(moves(RolloutSearch(1), game, after(game, [[0, 4, 8, 1]] * 32))) == {2, 3, 5, 6, 7}


@pytest.mark.slow
def test_mcts_is_about_even_with_openspiel():
    game, rules, count = make_game("connect_four"), pyspiel.load_game("connect_four"), 400
    bot = pyspiel.MCTSBot(rules, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, 100, 1000, False, 0, False)
    states, theirs = compiled.reset(game, KEY, count), [rules.new_initial_state() for _ in range(count)]
    batch = open_batch(game, count // 2)
    for turn in range(42):
        ours, actions = np.arange(turn % 2, count, 2), np.zeros(count, np.int32)
        own = jax.tree.map(lambda x, ours=ours: np.asarray(x)[ours], states)
        actions[ours] = [each.best for each in analyse(RolloutSearch(100), batch, own, KEY + turn)]
        for index, state in enumerate(theirs):
            if not state.is_terminal():
                if turn % 2 != index % 2:
                    actions[index] = bot.step(state)
                state.apply_action(actions[index])
        states = compiled.select(
            np.array([each.is_terminal() for each in theirs]), states, step(game, states, actions)
        )
    score = np.mean([(state.returns()[index % 2] + 1) / 2 for index, state in enumerate(theirs)])
    assert score == pytest.approx(0.5, abs=0.08)


@pytest.mark.slow
def test_proofs_agree_with_openspiels_alpha_beta_whatever_the_network():
    game, rules, random = make_game("tic_tac_toe"), pyspiel.load_game("tic_tac_toe"), np.random.default_rng(0)
    lines = [random.permutation(9)[:3].tolist() for _ in range(64)]
    bot = NetworkSearch(predictor_of(make_policy(game.spec), 1.0), 1000, "search")
    found = analyse(bot, open_batch(game, 64), after(game, lines), KEY)
    proven = [(line, each) for line, each in zip(lines, found, strict=True) if each.proven]
    assert {each.value for _, each in proven} == {-1, 0, 1}
    for line, each in proven:
        state = rules.new_initial_state()
        for action in line:
            state.apply_action(action)
        for action in each.line:  # Every move of a proven line keeps the value.
            state.apply_action(action)
            assert alpha_beta_search(rules, state, maximizing_player_id=1)[0] == each.value


def test_a_sharp_prior_is_softened_unless_search_trained_it():
    policy = make_policy(make_game("tic_tac_toe").spec)
    sharp = eqx.tree_at(
        lambda each: each[0]["player"].actor.weight, policy.members, replace_fn=lambda w: 100 * w
    )
    spreads = []
    for unit in None, 1.0:
        header = policy.header.model_copy(update={"value_unit": unit})
        logits, values = eqx.filter_jit(predictor_of(type(policy)("sharp", header, sharp), 1.0))(jnp.eye(18))
        assert np.abs(values).max() <= 1
        spreads.append(np.std(logits, axis=1).max())
    assert spreads[0] == pytest.approx(0.5, abs=1e-4)
    assert spreads[1] > 5


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("search:0:FILE", "from 1 to 100,000"),
        ("search:FILE", "from 1 to 100,000"),
        ("search:8", "needs a run or a policy file"),
        ("search:8:random", "needs a run or a policy file"),
        ("search:8:search:8:FILE", "needs a run or a policy file"),
        ("search:8:nowhere", "no run or policy file 'nowhere'"),
        ("search:8:FILE", "has memory"),
    ],
)
def test_a_search_that_makes_no_sense_is_refused(name, message, tmp_path):
    make_policy(make_game("tic_tac_toe").spec, memory=4).save(file := tmp_path / "policy.safetensors")
    with pytest.raises(InputError, match=message):
        sparring.match("tic_tac_toe", name.replace("FILE", str(file)), "random")


@pytest.mark.slow
def test_a_policy_that_searches_is_an_opponent_and_a_baseline_of_a_run_that_outlives_its_file(tmp_path):
    save_small("tic_tac_toe", file := tmp_path / "policy.safetensors")
    name = f"search:64:{file}"
    run = small_runs.train("tic_tac_toe", tmp_path / "run", 2, {"opponents.fixed": {name: 0.5}})
    file.unlink()
    run = sparring.resume(run.path, steps=3 * small_runs.UPDATE, progress=False)
    (learner,) = run.status().learners.values()
    # The weights are random, so all of the strength is the search's.
    assert learner.scores[name] < 0.25 < learner.scores["random"]


@pytest.mark.slow
def test_searching_policies_vary_their_games_unless_greedy(tmp_path):
    save_small("connect_four", file := tmp_path / "policy.safetensors")
    varied, greedy = (
        sparring.match("connect_four", f"search:32:{file}", file, games=32, greedy=each)
        for each in (False, True)
    )
    assert varied.policies[0] == f"search:32:{file}"
    assert varied.score > 0.75
    assert (greedy.distinct_games, varied.distinct_games) == (2, 32)


@pytest.mark.slow
def test_mcts_plays_hosted_games_alike_in_workers_and_reports_a_copy_that_fails(monkeypatch):
    here, apart = (sparring.match(host(Pile, workers=n), "mcts:60", "random", games=16) for n in (0, 2))
    assert here == apart
    assert here.score > 0.75
    monkeypatch.setattr(Pile, "copy", lambda *_: 1 / 0)
    with pytest.raises(GameError, match=r"(?s)ZeroDivisionError.*a search had made"):
        sparring.match(host(Pile), "mcts:60", "random", games=16)
