"""`rate`."""

import os
from contextlib import ExitStack, closing
from dataclasses import dataclass

from sparring import provenance
from sparring.api import run_files
from sparring.api.arguments import precision, whole_number
from sparring.api.contests import MOST_GAMES
from sparring.api.resumption import Resumption
from sparring.errors import InputError
from sparring.games.engines.game import closing_engines
from sparring.objects.registry import Objects
from sparring.playing.rotation import require_opponents
from sparring.reporting.progress import ProgressDisplay
from sparring.reporting.report import leave_report
from sparring.runs import folder as layout
from sparring.runs.added_games import AddedGames, Round
from sparring.runs.migration import with_logged_exploitability
from sparring.runs.ratings import ANCHOR, best_member, fit_about, rating_in, rating_name, resolution
from sparring.runs.records import RunState
from sparring.runs.run import Run
from sparring.storage.lock import is_locked
from sparring.training.config.setup import Setup
from sparring.training.evaluation.adding import Adding
from sparring.training.evaluation.questions import Final, most_pressing, questions
from sparring.training.jobs.tasks import Inline
from sparring.training.jobs.worker_state import WorkerState

_MOST_BY_DEFAULT = 20_000


@dataclass(frozen=True)
class PolicyRating:
    """This is the rating of a member, such as `@3`, or of a learner's present weights, such as `@main`."""

    policy: str
    side: int
    rating: float
    rating_interval: tuple[float, float]
    gap: float
    """This is its rating less the final policy's."""
    gap_interval: tuple[float, float]
    """The two can be told apart if this leaves out 0. It is often narrower than the ratings' own."""


@dataclass(frozen=True)
class RateResult:
    """This is what a run's rating games show, with those that were added. Lists of names go by side."""

    run: str
    games: int
    """So many games were added this time."""
    within: float
    settled: bool
    """Every gap that matters is known to ± `within` in score, or else shows a member to be clearly behind."""
    final: list[str]
    """These stand for the final policy: in a mixture its heaviest member, and in a live run the newest."""
    best: list[str]
    """`RUN@best` now means these."""
    ratings: list[PolicyRating]


@closing_engines()
def rate(
    run: str | os.PathLike[str],
    *,
    games: int | str | None = None,
    within: float | None = None,
    seed: int = 0,
    progress: bool = True,
    trust: bool = False,
    objects: Objects = (),
) -> RateResult:
    """Add rating games to a run where they tell most, store them with it, and return its ratings.

    It compares the final policy with the first snapshots, the random bot, and any member that may be
    better. It ends when those gaps are known to ± `within` in score, which by default is 0.02, or less where
    scores go by amounts. `games` is the most to add, by default 20,000. Given without `within`, they are all
    played. The run may be training, and Ctrl-C keeps the games so far. `trust` and `objects` are as for
    `resume`.
    """
    within, seed = precision(within), whole_number("seed", seed, 0)
    most = whole_number("games", _MOST_BY_DEFAULT if games is None else games, 1, MOST_GAMES)
    stored = Run(run)
    setup, added = _set_up(stored, trust, objects), AddedGames(stored.folder, stored.experiment["stages"])
    with ExitStack() as stack:
        store = stack.enter_context(added.adding())
        adding = Adding(setup, stored, added, seed, is_live=is_locked(stored.path / layout.LOCK))
        display = stack.enter_context(ProgressDisplay(f"Rating {stored.path}")) if progress else None

        def keep(played: Round) -> None:
            store(played)
            if display:
                display.show_games(adding.games + played.games(), most)

        task = adding.add(keep, most, within, spend_all=games is not None and within is None)
        stack.enter_context(closing(Inline(WorkerState(setup)))).start("rate", task)
    if (stored.path / layout.REPORT).exists():
        leave_report(Run(stored.path))
    return _result(stored, adding, within or resolution(adding.state))


def _set_up(run: Run, trust: bool, objects: Objects) -> Setup:
    """Open the run's game and bots as a resume does. Games of other rules must not join its ratings."""
    require_opponents(next(iter(run.checkpoint().state.learners.values())).header.game)
    experiment = run_files.stored_experiment(run.folder, run.manifest).replace(callbacks=())
    setup = Resumption(run.folder, run.manifest, experiment).set_up(run.checkpoint(), trust, objects)
    if changed := provenance.changed(run.manifest.sources, setup.sources):
        raise InputError(
            f"{', '.join(changed)} has changed since {run.path} began, so new games would not compare with "
            "its own. Undo the change, or use `sparring tournament`."
        )
    return setup


def _result(run: Run, adding: Adding, within: float) -> RateResult:
    state, finals = with_logged_exploitability(adding.state, run.evaluations), adding.finals
    best = [(best_member(state, final.side), final) for final in finals]
    return RateResult(
        run=run.argument,
        games=adding.games,
        within=within,
        settled=all(m.rated for m in state.members) and not most_pressing(questions(state, finals), within),
        final=[final.name for final in finals],
        best=[f"@{member.number}" if member else final.name for member, final in best],
        ratings=[rating for final in finals for rating in _ratings(state, final)],
    )


def _ratings(state: RunState, final: Final) -> list[PolicyRating]:
    name, side = rating_name(final.player, final.side), final.side
    gaps, ratings = fit_about(state, name, name), fit_about(state, rating_name(ANCHOR, side), name)
    policies = dict.fromkeys([*(f"@{m.number}" for m in state.members if m.side == side), final.name])
    found = {each: [rating_in(fit, rating_name(each, side)) for fit in (ratings, gaps)] for each in policies}
    return [
        PolicyRating(policy, side, own.value, (own.low, own.high), gap.value, (gap.low, gap.high))
        for policy, (own, gap) in found.items()
        if own and gap
    ]
