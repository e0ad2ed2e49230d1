"""Reading a text file that a person saved, on any system."""

import json
import os
import re
from pathlib import Path

from sparring.errors import InputError

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def read_text(path: Path, limit: int, advice: str = "Is it the right file?") -> str:
    """At most `limit` bytes of UTF-8, UTF-16, UTF-32 or Windows' Latin-1, with Unix line ends."""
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
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    if _CONTROL_CHARACTER.search(text):
        raise InputError(f"{path} is not a text file. {advice}")
    return text.replace("\r\n", "\n").replace("\r", "\n")
