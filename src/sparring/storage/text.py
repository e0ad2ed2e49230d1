"""This module reads a text file that a person saved, on any system."""

import json
import os
import re
from pathlib import Path

import chardetng_py

from sparring.errors import InputError

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def read_text(path: Path, limit: int, advice: str = "Is it the right file?") -> str:
    """Return the text of a file of at most `limit` bytes, with Unix line ends."""
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long.
        raise InputError(f"{path} is a folder, but a file is needed here.")
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    except (FileNotFoundError, ValueError) as error:
        raise InputError(f"There is no file {path}") from error
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}.") from error
    if len(raw) > limit:
        size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise InputError(f"{path} is larger than the limit of {size}. Is it the right file?")
    unicode = json.detect_encoding(raw)  # chardetng, which is Firefox's detector, leaves these to its caller.
    text = raw.decode(chardetng_py.detect(raw, allow_utf8=True) if unicode == "utf-8" else unicode, "replace")
    if _CONTROL_CHARACTER.search(text):
        raise InputError(f"{path} is not a text file. {advice}")
    return text.replace("\r\n", "\n").replace("\r", "\n")
