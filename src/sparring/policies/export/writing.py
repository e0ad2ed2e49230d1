"""A policy becomes one ONNX file, which needs neither Sparring nor JAX in order to play."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from sparring.errors import InputError, suggest
from sparring.games.spec import GameSpec
from sparring.policies.export.decision import Shared, decide
from sparring.policies.export.files import GLOBAL_STATE, TEAM, Description, OnnxFile, caption
from sparring.policies.export.godot import Godot
from sparring.policies.export.graph import Graph
from sparring.policies.export.layout import Layout, Signature
from sparring.policies.export.members import Members
from sparring.policies.export.plain import Plain
from sparring.policies.export.structural import UnsupportedError
from sparring.policies.export.unity import FirstUnity, Unity
from sparring.policies.neural import Policy
from sparring.policies.values import require_value

LAYOUTS: dict[str, Callable[[Signature], Layout]] = {
    "plain": Plain,
    "unity": Unity,
    "unity-0.1.0": FirstUnity,
    "godot": Godot,
}
"""Files name their layout, so a released layout keeps its name, and keeps its ports under that name."""


def export_onnx(
    policy: Policy, path: Path, *, role: str | None = None, layout: str = "plain", value: bool = False
) -> dict[str, Any]:
    """Write the actor of one role, or else a team's file, and report the path, the inputs and the outputs."""
    header, graph = _describe(policy, role, layout), Graph()
    layouts = layouts_of(header, policy.game)
    inputs = {role: each.add_inputs(graph) for role, each in layouts.items()}
    seats, state = policy.game.num_seats, _state_size(policy, layout) if value else 0
    shared = Shared(
        graph.input("acting", (seats,), "bool") if header.layout == TEAM else None,
        graph.input("graph", (seats, seats), "bool") if header.takes_graph else None,
        graph.input(GLOBAL_STATE, (state,), "float32") if state else None,
    )
    try:
        results = decide(graph, policy, inputs, shared, value)
    except UnsupportedError as error:
        raise InputError(
            f"{policy.name} cannot be exported: its trunk, {policy.header.network.trunk}, uses {error}, "
            "which has no translation to ONNX. Write that step with other operations, or play it in Python."
        ) from error
    report: dict[str, Any] = {"path": str(path), "role": ", ".join(header.roles)}
    for role, each in layouts.items():
        report |= each.add_outputs(graph, results[role])
    if header.layout == TEAM:
        report["seats"] = {role: list(policy.game.seats_of(role)) for role in header.roles}
    model = graph.model(report["role"], caption(header.roles, policy.game))
    OnnxFile.of(model, header, str(path)).write(path)
    return report | {"inputs": graph.inputs, "outputs": graph.outputs}


def layouts_of(header: Description, spec: GameSpec) -> dict[str, Layout]:
    """Give the layout of each role's ports. In a team's file, those have an axis for the role's seats."""
    signatures = {
        role: Signature(spec, spec.role(role), header.memory, header.takes_seat) for role in header.roles
    }
    if header.layout == TEAM:
        return {
            role: Plain(each, f"{role}.", (len(spec.seats_of(role)),)) for role, each in signatures.items()
        }
    return {role: LAYOUTS[header.layout](each) for role, each in signatures.items()}


def _describe(policy: Policy, role: str | None, layout: str) -> Description:
    header, talks = policy.header, bool(policy.header.network.messages)
    if role is not None and role not in policy.roles:
        raise InputError(f"{policy.name} does not play the role '{role}'. {suggest(role, policy.roles)}")
    roles = policy.roles if role is None else (role,)
    members = Members.of(header, roles)
    if is_team := talks or members.shared:
        _require_whole_team(policy, roles, layout)
    elif len(roles) > 1:
        raise InputError(
            f"{policy.name} plays the roles {', '.join(roles)}, and a file holds one. "
            "Choose it with --role (in Python, role=...)."
        )
    return Description(
        layout=TEAM if is_team else layout,
        game=header.game,
        roles=roles,
        memory=header.network.memory + members.draws,
        takes_seat=not is_team and (header.game.append_seat or members.differ_by_team),
        takes_graph=talks and header.own_graph,
        variant=header.variant,
    )


def _state_size(policy: Policy, layout: str) -> int:
    """Give the size of the global state that the value needs. Refuse a value that the file cannot have."""
    require_value(policy.name, policy.header)
    state = (policy.header.trained_on or policy.game).global_state
    if state is None or policy.header.network.critic != "central":
        return 0
    if layout != "plain":
        raise InputError(
            f"The value of {policy.name} needs the game's global state, which {layout.capitalize()} does not "
            "give to a model. Omit --value."
        )
    return state.size


def _require_whole_team(policy: Policy, roles: tuple[str, ...], layout: str) -> None:
    talks = policy.header.network.messages
    bond = "its seats exchange messages" if talks else "a team's seats play the same member of its mixture"
    if layout != "plain":
        raise InputError(
            f"{policy.name} cannot be exported for {layout.capitalize()}, which runs a model for each agent "
            f"alone: {bond}. Export {'it in the plain layout' if talks else 'one member, as RUN@N'}."
        )
    spec = policy.game
    teams = {seat.team for seat in spec.seats if seat.role in roles}
    if not spec.roles_of(teams) & set(policy.roles) <= set(roles):
        raise InputError(
            f"{policy.name} is exported with all the roles of a team, since {bond}. Omit --role."
        )
