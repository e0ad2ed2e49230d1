import equinox as eqx
import jax
import numpy as np

from sparring.games.catalog import make_game
from sparring.playing.batches import open_batch
from sparring.playing.players import NetworkActor, Players, Stack
from sparring.playing.rollout import open_arena, roll
from sparring.training.opponents import OpponentDraw

from toys.small_runs import lesson
from toys.untrained_policies import make_policy


def test_a_game_keeps_its_players_and_the_next_starts_without_their_memories():
    game, random = make_game(lesson("Stall")), np.random.default_rng(0)
    networks = make_policy(game.spec, hidden=(), memory=2, normalise=False).networks
    players, keys = Players(NetworkActor(networks, (Stack.of([networks] * 2),))), np.uint32([range(30)] * 2).T

    def drawing(player):
        return OpponentDraw(np.int32([1, 0]), np.eye(3, dtype=np.float32)[[player] * 2], np.int32([0, 0]))

    batch = open_batch(game, 64)
    arena = open_arena(batch, players, drawing(1), np.zeros(64, np.int32), keys[0])
    for key in keys[1:]:
        before, offered = jax.device_get(arena.table), random.integers(1, 3)
        arena, rollout = eqx.filter_jit(roll)(batch, players, drawing(offered), arena, 1, key)
        after, (done,) = jax.device_get((arena.table, rollout.trajectory.done))
        assert 0 < done.sum() < len(done)
        assert (after.seating[~done] == before.seating[~done]).all()
        assert (after.seating[done].max(axis=1) == offered).all()
        assert not after.memory[done].any()
        # Whether the learner or its opponent, a seat has a memory from its first move on.
        assert (after.memory.any(axis=2) == (after.length[:, None] > [[0, 1]])).all()
