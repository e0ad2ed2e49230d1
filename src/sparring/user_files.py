"""This module tells the user's own files from all others."""

import sysconfig
from pathlib import Path

SPARRING = Path(__file__).resolve().parent
_SYSTEM = (sysconfig.get_path("stdlib"), "/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")
_NOT_THE_USERS = (SPARRING, *(Path(folder).resolve() for folder in _SYSTEM))


def is_users(file: Path) -> bool:
    """Say whether a file lies outside the system, Python, Sparring and the installed libraries."""
    installed = "site-packages" in file.parts or "dist-packages" in file.parts
    return not (installed or any(map(file.is_relative_to, _NOT_THE_USERS)))
