"""Reading a text file that a person saved, on any system."""

import os
from pathlib import Path

import chardet

from sparring.errors import InputError

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_ENCODINGS = (
    *_UNICODE,
    "cp1250",
    "cp1251",
    "cp1252",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp932",
    "cp949",
    "gb18030",
)


def read_text(path: Path, limit: int, advice: str = "Is it the right file?") -> str:
    """The text of a file of at most `limit` bytes, with Unix line ends."""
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
    if not (encoding := chardet.detect(raw, max_bytes=limit, include_encodings=_ENCODINGS)["encoding"]):
        raise InputError(f"{path} is not a text file. {advice}")
    return raw.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")
