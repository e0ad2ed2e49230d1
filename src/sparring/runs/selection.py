"""`RUN@SELECTOR` names one of a run's policies, which is read here."""

from sparring.games.variant import Variant
from sparring.policies.files import StoredPolicy
from sparring.runs.migration import with_logged_exploitability
from sparring.runs.ratings import best_member
from sparring.runs.records import Member
from sparring.runs.run import Run


def stored_policy(run: Run, selector: str | None = None) -> StoredPolicy:
    """Read the run's answer, or what follows the `@`: a member's number, `best`, a learner or a stage.

    Members count as policies of the run's latest game, whatever stage froze them, so that they can meet.
    """
    is_stage = selector in run.stage_names and selector not in run.checkpoint().state.learners
    stored, variant = _selected(run, selector), Variant.of(run.game(selector if is_stage else None))
    return StoredPolicy(stored.header.model_copy(update={"variant": variant}), stored.weights)


def _selected(run: Run, selector: str | None) -> StoredPolicy:
    checkpoint = run.checkpoint()
    if selector is None:
        return run.folder.answer(checkpoint)
    if selector == "best":
        return _best(run)
    if selector.removeprefix("-").isdecimal():
        return _frozen(run, run.member(int(selector)))
    if selector not in checkpoint.state.learners and selector in run.stage_names:
        return run.folder.answer(run.checkpoint(selector))
    return checkpoint.learner(selector)


def _frozen(run: Run, member: Member) -> StoredPolicy:
    stored = run.folder.member(member)
    info = stored.header.info | {"elo": member.elo}
    return StoredPolicy(stored.header.model_copy(update={"info": info}), stored.weights)


def _best(run: Run) -> StoredPolicy:
    checkpoint = run.checkpoint()
    state = with_logged_exploitability(run.rated_state, run.evaluations)
    found = [best_member(state, side) for side in sorted({member.side for member in state.members})]
    members = [(_frozen(run, each), state.learners[each.learner].teams) for each in found if each]
    finals = [(checkpoint.learner(name), each.teams) for name, each in state.learners.items()]
    return StoredPolicy.by_team(members + finals)
