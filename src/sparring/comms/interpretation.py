"""Everyone's messages are read with a decoder that has learned only from the cooperators'."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from sparring.comms import conditions, episodes
from sparring.comms.decoder import Decoder, Samples, average_precision, fit
from sparring.errors import InputError
from sparring.games.abilities import abilities
from sparring.games.hosted.game import Hosted
from sparring.games.spec import COOPERATIVE
from sparring.playing.players import Players

TRAINING, VALIDATION, TEST = range(1, 4)
"""Each split has episodes of its own seeds, which are also apart from those of an evaluation."""
_STEPS_KEPT = 32
"""An episode gives this many steps on average. Neighbouring steps of a long one add little."""


@dataclass(frozen=True)
class Reading:
    """A reading scores one group's messages in the test episodes, over all the cells that count."""

    average_precision: float
    chance: float
    """The share of those cells that are set."""
    blind: float
    """The average precision of knowing only how often each cell of the view is set."""
    norm: float
    """The mean length of a message."""


class Claim(NamedTuple):
    """A claim is what one agent said at one step, beside the truth."""

    seat: str
    truth: np.ndarray
    counted: np.ndarray
    claimed: np.ndarray
    """Each cell's probability, by the decoder."""


def interpret(
    game: Any, players: Players, rivals: conditions.Roles, trials: int, epochs: int, seed: int
) -> tuple[dict[str, Reading], list[Claim]]:
    """Give each group's reading, and everyone's claim two thirds of the way through a test episode."""
    honest = [role.name for role in game.spec.roles if role.name not in rivals]
    if not abilities(game).private_map:
        raise InputError(
            f"A decoder needs a game with the method `private_map`, which {game.spec.name} lacks."
        )
    if not (COOPERATIVE in honest or len(honest) == 1):
        raise InputError(
            f"A decoder learns from one role, `{COOPERATIVE}` or the only one that is not self-interested. "
            f"{game.spec.name} has {', '.join(honest) or 'none'}."
        )
    teacher = COOPERATIVE if COOPERATIVE in honest else honest[0]
    random, held_out = np.random.default_rng(seed), max(1, trials // 5)
    training = _collect(game, players, trials, (seed, TRAINING), random)
    validation = _collect(game, players, held_out, (seed, VALIDATION), random)
    test = _collect(game, players, held_out, (seed, TEST), random)
    decoder = fit(training[teacher], validation[teacher], epochs, random)
    _, truth, counted = training[teacher]
    usual = (truth & counted).sum(axis=0) / np.maximum(counted.sum(axis=0), 1)
    readings = {role: _reading(decoder, samples, usual) for role, samples in test.items()}
    (shown,) = episodes.play(game, players, conditions.POLICY, 1, (seed, TEST), overhear=True)
    return readings, _claims(game, decoder, shown)


def _collect(
    game: Any, players: Players, trials: int, seed: tuple[int, int], random: np.random.Generator
) -> dict[str, Samples]:
    parts: dict[str, list[Samples]] = {role.name: [] for role in game.spec.roles}
    for batch in episodes.play(game, players, conditions.POLICY, trials, seed, overhear=True):
        kept = random.random(batch.acting.shape[:2]) < _STEPS_KEPT / batch.acting.shape[1]
        for role, found in parts.items():
            found.append(_samples(game, batch, role, kept))
    joined = {role: jax.tree.map(lambda *each: np.concatenate(each), *found) for role, found in parts.items()}
    return {role: samples for role, samples in joined.items() if len(samples.message)}


def _samples(game: Any, batch: episodes.Episodes, role: str, steps: np.ndarray) -> Samples:
    assert batch.observation is not None
    assert batch.message is not None
    seats = list(game.spec.seats_of(role))
    chosen = batch.acting[:, :, seats] & steps[..., None]
    rules: Any = game.instance if isinstance(game, Hosted) else game
    return Samples(batch.message[:, :, seats][chosen], *rules.private_map(batch.observation[role][chosen]))


def _reading(decoder: Decoder, samples: Samples, usual: np.ndarray) -> Reading:
    truth, guesses = samples.truth[samples.counted], np.broadcast_to(usual, samples.truth.shape)
    return Reading(
        average_precision=decoder.score(samples),
        chance=float(truth.mean()),
        blind=average_precision(truth, guesses[samples.counted]),
        norm=float(np.linalg.norm(samples.message, axis=1).mean()),
    )


def _claims(game: Any, decoder: Decoder, episode: episodes.Episodes) -> list[Claim]:
    spec, step = game.spec, 2 * episode.acting[0].any(axis=1).sum() // 3
    claims: list[Claim] = []
    for role in spec.roles:
        names = [spec.seats[seat].name for seat in spec.seats_of(role.name) if episode.acting[0, step, seat]]
        if names:
            samples = _samples(game, episode, role.name, np.arange(episode.acting.shape[1])[None] == step)
            claimed = 0.5 + 0.5 * np.tanh(decoder.logits(samples) / 2)  # A sigmoid that cannot overflow.
            claims += map(Claim, names, samples.truth, samples.counted, claimed)
    return claims
