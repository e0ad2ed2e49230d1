"""Every actor meets one protocol, in compiled code or on the host, and in either kind of batch."""

from contextlib import closing
from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.errors import DivergenceError, GameError
from sparring.games.catalog import make_game
from sparring.games.hosted.game import Hosted
from sparring.games.settings import GameSettings
from sparring.playing.batches import open_batch
from sparring.playing.players import NetworkActor, Players
from sparring.playing.playout import evaluate
from sparring.playing.rollout import open_arena, roll
from sparring.playing.seating import gather
from sparring.policies.actors import Choice
from sparring.policies.bots import RandomBot
from sparring.policies.python_bots import PythonBot
from sparring.training.opponents import OpponentDraw

from toys.untrained_policies import make_policy

KEY = np.zeros(2, np.uint32)
GAMES = 6


@pytest.fixture(params=["tic_tac_toe", "openspiel:tic_tac_toe"])
def batch(request):
    with closing(open_batch(make_game(GameSettings(name=request.param, workers=0)), GAMES)) as opened:
        yield opened


@dataclass(frozen=True)
class Script:
    """Plays these squares in order, and knows its place in them only from its memory."""

    squares: tuple[int, ...]
    on_host: bool
    name, memory_size = "script", 1

    def act(self, game, role, inputs, random):
        xp, made = np if self.on_host else jnp, inputs.memory[:, :1]
        return Choice(xp.array(self.squares)[made[:, 0].astype(int)], made + 1)


def played(batch, bots, seating):
    players, home = gather(bots, 2).players, np.zeros(len(seating), int)
    return evaluate(batch, players, np.array(seating), home, np.random.default_rng(0)).results


def rolled(batch, players, length):
    """The learner plays the last bot."""
    odds = np.eye(players.count, dtype=np.float32)[[-1, -1]]
    draw = OpponentDraw(np.int32([1, 0]), odds, np.int32([0, 0]))
    arena = open_arena(batch, players, draw, np.int32(np.arange(GAMES) % 2), KEY)
    play = roll if isinstance(batch.game, Hosted) else eqx.filter_jit(roll)
    _, rollout = play(batch, players, draw, arena, length, KEY)
    rollout.faults.check(batch.game.spec, players)
    return rollout


def learner(batch):
    return NetworkActor(make_policy(batch.game.spec, hidden=()).networks)


def test_an_actor_has_a_memory_for_each_seat_of_each_game(batch):
    """The top row takes three moves, and the others' line, which starts with a miss, takes four."""
    bots = [Script((0, 1, 2), on_host=False), Script((3, 6, 7, 8), on_host=True)]
    results = played(batch, bots, [[1, 2], [2, 1]] * 4)  # More games than the batch holds.
    assert results.length.tolist() == [5, 6] * 4
    assert results.utility.tolist() == [[1, -1], [-1, 1]] * 4


def test_a_python_bot_is_called_once_for_each_of_its_decisions_and_in_order(batch):
    calls = []

    def act(observation, legal, seat):
        calls.append([seat, int(legal.sum())])
        return np.argmax(legal)

    steps = rolled(batch, Players(learner(batch), (PythonBot("mine", batch.game.spec, act),)), 12).trajectory
    time, game, seat = np.nonzero(steps.acting & ~steps.own)
    free = np.asarray(steps.decisions["player"].legal)[time, game, 0].sum(axis=1)
    assert calls == np.stack([seat, free], axis=1).tolist()
    assert len(calls) > 30


def test_a_python_bots_error_is_raised_with_its_line_and_ends_its_calls(batch):
    calls = []

    def act(observation, legal):
        calls.append(legal)
        return 1 / 0 if len(calls) == 5 else np.argmax(legal)

    players = Players(learner(batch), (PythonBot("mine", batch.game.spec, act),))
    with pytest.raises(GameError, match=r"bot mine raised ZeroDivisionError.*test_decisions.py") as raised:
        rolled(batch, players, 12)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    assert len(calls) == 5
    rolled(batch, players, 12)  # The error has been reported, and does not come back.


@pytest.mark.parametrize("on_host", [False, True])
def test_an_illegal_move_is_blamed_on_the_bot_that_made_it(batch, on_host):
    with pytest.raises(GameError, match="the bot script chose an illegal action"):
        played(batch, [Script((4, 4), on_host), RandomBot()], [[1, 2]])


@pytest.mark.slow
def test_a_network_that_gives_no_number_is_not_taken_for_a_bot():
    game = make_game("tennis")
    networks = make_policy(game.spec, hidden=()).networks
    broken = jax.tree.map(lambda leaf: leaf * np.nan if eqx.is_inexact_array(leaf) else leaf, networks)
    still = PythonBot("still", game.spec, lambda observation, legal: 0.0)
    with pytest.raises(DivergenceError, match="A network's action was not finite"):
        rolled(open_batch(game, GAMES), Players(NetworkActor(broken), (still,)), 1)


class Improver(NetworkActor):
    """Like a search, it plays another move than the network's, and gives its own training target."""

    def act(self, game, role, inputs, random):
        _, memory, decisions = super().act(game, role, inputs, random)
        last = 8 - jnp.argmax(inputs.legal[:, ::-1], axis=1)
        return Choice(last, memory, decisions._replace(action=last, logits=jax.nn.one_hot(last, 9)))


def test_the_learners_actor_decides_what_is_played_and_what_is_learned_from(batch):
    decisions = rolled(batch, Players(Improver(learner(batch).learner)), 3).trajectory.decisions["player"]
    assert np.argmax(decisions.logits[:, 0, 0], axis=1).tolist() == [8, 7, 6]
    assert decisions.legal[2, 0, 0].tolist() == [True] * 7 + [False] * 2
