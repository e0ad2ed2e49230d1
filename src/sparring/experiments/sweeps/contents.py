"""Fingerprints of the code and policies that a setting names, so that an edit makes it another setting."""

import hashlib
import importlib.util
from collections.abc import Mapping
from pathlib import Path

from sparring import plugins
from sparring.errors import InputError
from sparring.executors.shipping import gather_sources
from sparring.experiments.sweeps.identity import digest
from sparring.runs.run import read_policy
from sparring.storage import tensors


def fingerprint(reference: str) -> str:
    """A name that covers the content and not the place, so that it is the same on another machine."""
    if not reference.startswith(plugins.PREFIX):
        policy = read_policy(reference)
        header = policy.header.model_dump(mode="json", exclude={"info"})
        return f"policy@{digest([tensors.digest(policy.weights), header])}"
    source, _, name = reference.removeprefix(plugins.PREFIX).rpartition(":")
    file = source if source.endswith(".py") else getattr(importlib.util.find_spec(source), "origin", None)
    texts = (
        gather_sources([f"{plugins.PREFIX}{file}:{name}"]).texts.values()
        if file and file.endswith(".py")
        else ()
    )
    hashes = sorted({hashlib.sha256(text.replace(b"\r\n", b"\n")).hexdigest() for text in texts})
    return f"{plugins.PREFIX}{Path(source).name}:{name}@{digest(hashes)}"


def require_unchanged(contents: Mapping[str, str], *, code_is_shipped: bool) -> None:
    """A job may start days after its launch, and must not file new code's results under the old code's id."""
    for reference, known in contents.items():
        if not (code_is_shipped and reference.startswith(plugins.PREFIX)) and fingerprint(reference) != known:
            raise InputError(f"{reference} has changed since the sweep was launched. Launch it again.")
