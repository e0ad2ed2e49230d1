"""`export`."""

import os
from pathlib import Path
from typing import Any

from sparring.api.inputs import load_policy
from sparring.errors import InputError
from sparring.policies.export.onnx_file import export_onnx
from sparring.policies.neural import Policy


def export(
    policy: str | os.PathLike[str] | Policy,
    out: str | os.PathLike[str] = "policy.onnx",
    *,
    role: str | None = None,
    unity: bool = False,
    force: bool = False,
    trust: bool = False,
) -> dict[str, Any]:
    """Write a policy as ONNX, or as a policy file if `out` ends in `.safetensors`.

    `role` chooses the network of a policy that has several, and `unity` uses the tensor names and constants
    of ML-Agents. Only `force` replaces a file. The result has the file's `path` and, for ONNX, its `inputs`
    and `outputs`. `trust` is as for `load_policy`.
    """
    path = Path(out).expanduser()
    if path.suffix.lower() not in (".onnx", ".safetensors") or not path.parent.is_dir():
        raise InputError(f"--out {path}: should end in .onnx or .safetensors, in a folder that exists")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another --out, or replace it with --force.")
    opened = policy if isinstance(policy, Policy) else load_policy(policy, trust=trust)
    if path.suffix.lower() == ".onnx":
        return export_onnx(opened, path, role=role, unity=unity)
    if role or unity:
        raise InputError("--role and --unity are for ONNX. A policy file holds every role.")
    opened.save(path)
    return {"path": str(path)}
