"""`export`."""

import os
from typing import Any

from sparring.api.arguments import output_file
from sparring.api.inputs import load_policy
from sparring.errors import InputError
from sparring.policies.export.writing import export_onnx
from sparring.policies.neural import Policy


def export(
    policy: str | os.PathLike[str] | Policy,
    out: str | os.PathLike[str] = "policy.onnx",
    *,
    role: str | None = None,
    unity: bool = False,
    godot: bool = False,
    value: bool = False,
    force: bool = False,
    trust: bool = False,
) -> dict[str, Any]:
    """Write a policy as ONNX, or as a policy file if `out` ends in `.safetensors`.

    `role` chooses the network of a policy that has several. `unity` uses the tensor names and constants of
    ML-Agents, and `godot` those of Godot RL Agents. `value` adds the policy's value as an output. Only
    `force` replaces a file. The result has the file's `path` and, for ONNX, its `inputs` and `outputs`.
    `trust` is as for `load_policy`.
    """
    if unity and godot:
        raise InputError("A file has one layout. Choose --unity or --godot.")
    path = output_file(out, ".onnx", ".safetensors", force=force)
    opened = policy if isinstance(policy, Policy) else load_policy(policy, trust=trust)
    if path.suffix.lower() == ".onnx":
        layout = "unity" if unity else "godot" if godot else "plain"
        return export_onnx(opened, path, role=role, layout=layout, value=value)
    if role or unity or godot or value:
        raise InputError("--role, --unity, --godot and --value are for ONNX. A policy file holds everything.")
    opened.save(path)
    return {"path": str(path)}
