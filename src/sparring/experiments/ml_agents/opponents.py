"""Whom each learner plays, and for how long: `self_play`, ghost brains and `max_steps`."""

from statistics import mean

from sparring.experiments.ml_agents.behaviors import Behavior
from sparring.experiments.ml_agents.draft import Draft
from sparring.experiments.ml_agents.settings import SelfPlay
from sparring.experiments.ml_agents.sides import Side

_SAVES_PER_TURN = 5
_IN_MEMORY = range(2, 257)


def translate_opponents(draft: Draft, sides: list[Side]) -> None:
    for side in sides:
        prefix = f"learners.{side.learner}." if side.roles else ""
        if side.roles:
            draft.put(f"{prefix}roles", list(side.roles))
        if block := side.behavior.settings.self_play:
            _self_play(draft, side, block, prefix)
        elif side.ghost:
            _ghost(draft, side.ghost, prefix)
        else:
            draft.put(f"{prefix}matchmaker", {"kind": "latest"}, side.behavior.at("self_play"))
    _turns(draft, sides)


def translate_budget(draft: Draft, sides: list[Side]) -> int:
    """Return the run's steps, which are the sum of the sides'."""
    wanted = [side.behavior.settings.max_steps for side in sides]
    budgets = [n if side.counts_game_steps else side.steps(n) for side, n in zip(sides, wanted, strict=True)]
    total = sum(budgets)
    shared = f"The learners share the run's {total:,} steps evenly." if len(set(budgets)) > 1 else ""
    for side, count in zip(sides, wanted, strict=True):
        scene = "In this format it counts steps of a whole scene, and here each is a step of one game."
        remark = f"{scene if side.counts_game_steps else side.conversion(count)} {shared}".strip()
        draft.put("steps", total, side.behavior.at("max_steps"), approximately=remark)
    return total


def _self_play(draft: Draft, side: Side, block: SelfPlay, prefix: str) -> None:
    at, ratio = side.behavior.at, block.play_against_latest_model_ratio
    name = "play_against_current_self_ratio" if ratio is None else "play_against_latest_model_ratio"
    ratio = block.play_against_current_self_ratio if ratio is None else ratio
    latest = min(max(ratio, 0.0), 1.0)
    draft.put(f"{prefix}matchmaker.kind", "window", [] if block.model_fields_set else at("self_play"))
    draft.put(f"{prefix}matchmaker.size", block.window, at("self_play.window"))
    remark = "" if latest == ratio else f"A share lies between 0 and 1, so it is {latest:g}."
    draft.put(f"{prefix}matchmaker.latest", latest, at(f"self_play.{name}"), approximately=remark)
    gate = {"kind": "steps", "every": side.steps(block.save_steps)}
    remark = side.conversion(block.save_steps)
    draft.put(f"{prefix}gate", gate, at("self_play.save_steps"), approximately=remark)
    draft.put("evaluation.initial_elo", block.initial_elo, at("self_play.initial_elo"))


def _ghost(draft: Draft, ghost: Behavior, prefix: str) -> None:
    given, at = ghost.settings, ghost.at
    remark = "The ghosts are snapshots, which the gate takes in place of --save-freq: see gate.every."
    draft.put(f"{prefix}matchmaker.kind", "ghost", at("trainer"), approximately=remark)
    draft.use(at("ghost_master_brain"))
    for ours, theirs in (("p", "ghost_prob_sample_only_recent"), ("k", "ghost_recent_ckpts_threshold")):
        draft.put(f"{prefix}matchmaker.{ours}", getattr(given, theirs), at(theirs))
    if (asked := given.ghost_num_policies) is not None:
        count = min(max(asked, _IN_MEMORY[0]), _IN_MEMORY[-1])
        remark = "" if count == asked else f"{count} snapshots are held in memory, which is the limit."
        draft.put("opponents.in_memory", count, at("ghost_num_policies"), approximately=remark)


def _turns(draft: Draft, sides: list[Side]) -> None:
    """Let unequal sides learn in turns. Equal teams have one learner, so there is nobody to hand over to."""
    blocks = [(side, block) for side in sides if (block := side.behavior.settings.self_play)]
    if len(sides) == 1 or not blocks:
        return
    turns = [side.steps(block.team_change or _SAVES_PER_TURN * block.save_steps) for side, block in blocks]
    turn = round(mean(turns))
    exact = len(set(turns)) == 1 and all(side.decisions == 1 for side in sides)
    remark = "" if exact else f"Each side learns for {turn:,} steps at a time, the mean of their turns."
    for side, _ in blocks:
        draft.put("scheme.turn", turn, side.behavior.at("self_play.team_change"), approximately=remark)
