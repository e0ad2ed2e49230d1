"""Who hears whom when untrained policies that talk play a hosted game."""

from contextlib import closing

import numpy as np

from sparring.playing.batches import open_batch
from sparring.playing.seating import gather
from sparring.playing.step import Ongoing, take_step

from toys.untrained_policies import make_policy


def heard(game, steps, **messages):
    """At each step of one game, a matrix that is 1 where the row's seat heard the column's."""
    spec, key, matrices = game.spec, np.zeros(2, np.uint32), []
    players = gather([make_policy(spec, messages={"size": 2} | messages)], spec.num_teams).players
    ongoing = Ongoing.new(spec, players, np.ones((1, spec.num_teams), np.int32), np.zeros(1, np.int32))
    with closing(open_batch(game, 1)) as batch:
        states = batch.reset(key)
        for _ in range(steps):
            states, step = take_step(batch, players, states, ongoing, (key, key))
            matrices.append(np.asarray(step.moves.talk.heard[0], int).tolist())
    return matrices
