"""Who hears whom when untrained policies that talk play a hosted game."""

import numpy as np

from sparring.playing.rollout import step_hosted
from sparring.playing.roster import gather
from sparring.playing.table import Table

from toys.untrained_policies import make_policy


def heard(game, steps, **messages):
    """At each step of one game, a matrix that is 1 where the row's seat heard the column's."""
    spec, random = game.spec, np.random.default_rng(0)
    roster = gather([make_policy(spec, messages={"size": 2} | messages)], spec.num_teams)
    seating = roster.seating(np.zeros((1, spec.num_teams), int), random)
    table, matrices = Table.new(spec, roster.players, seating, np.zeros(1, int)), []
    with game.batch(1) as batch:
        view = batch.reset(0)
        for _ in range(steps):
            moves, _, view = step_hosted(batch, spec, roster.players, table, view, np.zeros(2, np.uint32))
            matrices.append(np.asarray(moves.talk.heard[0], int).tolist())
    return matrices
