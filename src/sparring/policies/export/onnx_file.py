"""A policy as one ONNX file, which needs neither Sparring nor JAX in order to play."""

from pathlib import Path
from typing import Any

from sparring.errors import InputError, suggest
from sparring.policies.export import ports
from sparring.policies.export.graph import Graph
from sparring.policies.export.structural import UnsupportedError
from sparring.policies.neural import Policy
from sparring.storage.atomic import write_atomic


def export_onnx(
    policy: Policy, path: Path, *, role: str | None = None, unity: bool = False
) -> dict[str, Any]:
    """Write the actor of one role, and describe the file: its path, role, inputs and outputs.

    For Unity, `sensors` gives the name of the sensor that is to feed each input.
    """
    if policy.header.network.messages:
        raise InputError(
            f"{policy.name} cannot be exported: its seats exchange messages within a step, and an ONNX file "
            "decides for each seat alone. Play it in Python with player.act_together()."
        )
    networks = policy.networks
    role, graph = _chosen_role(policy, role), Graph()
    build = ports.build_unity if unity else ports.build_plain
    try:
        build(graph, policy.game, policy.game.role(role), networks[role])
    except UnsupportedError as error:
        raise InputError(
            f"{policy.name} cannot be exported: its trunk, {policy.header.network.trunk}, uses {error}, "
            "which has no translation to ONNX. Write that step with other operations, or play it in Python."
        ) from error
    write_atomic(path, graph.serialised(role, f"The role {role} of {policy.game}"))
    written = {"path": str(path), "role": role, "inputs": graph.inputs, "outputs": graph.outputs}
    if unity:
        return written | {"sensors": ports.unity_sensors(policy.game, policy.game.role(role))}
    return written


def _chosen_role(policy: Policy, role: str | None) -> str:
    if role is None and len(policy.roles) > 1:
        raise InputError(
            f"{policy.name} plays the roles {', '.join(policy.roles)}, and a file holds one. "
            "Choose it with --role (in Python, role=...)."
        )
    if role is not None and role not in policy.roles:
        raise InputError(f"{policy.name} does not play the role '{role}'. {suggest(role, policy.roles)}")
    return role or policy.roles[0]
