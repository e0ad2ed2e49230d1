"""A cluster file says what to ask of SLURM for each job."""

import getpass
import os
import re
import unicodedata
from itertools import filterfalse
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from sparring.errors import SettingError
from sparring.settings import Count, Settings, Whole
from sparring.storage.atomic import writing

_TIME = re.compile(r"(?:(\d{1,4})-)?(\d{1,7})(?::(\d{1,2}))?(?::(\d{1,2}))?")
_OWN_FLAGS = ("array", "job-name", "ntasks", "signal", "no-requeue", "wrap")
_FLAGS_WITHOUT_ID = ("quiet", "wait", "test-only", "help", "usage", "version")
_FLAGS_WITH_KEYS = {
    "account": "account",
    "partition": "partition",
    "time": "time",
    "cpus-per-task": "cpusPerTask",
    "mem-per-cpu": "memPerCpu",
    "gpus-per-task": "gpus",
    "output": "output",
    "mail-user": "email",
    "mail-type": "emailType",
}


def _as_text(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip() if type(value) in (str, int) else value


def _one_line(text: str) -> str:
    """SLURM would store a line break or an invisible character, and no name that it knows has one."""
    if text.splitlines()[1:] or "\\" in text:
        raise ValueError("should be one line of text, without backslashes")
    for hidden in filterfalse(str.isprintable, text):
        name = f"U+{ord(hidden):04X} {unicodedata.name(hidden, '')}".rstrip()
        raise ValueError(
            f"has the invisible character {name} after {text[: text.index(hidden)]!r}. Remove it"
        )
    return text


def _blank_as_none(value: Any) -> Any:
    return None if isinstance(value, str) and not value.strip() else value


def seconds_of(time: str) -> int:
    """Read a time in any of SLURM's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    if not (found := _TIME.fullmatch(time)):
        return 0
    days, parts = found[1], [int(part) for part in found.groups()[1:] if part is not None]
    units = (3600, 60, 1) if days is not None or len(parts) == 3 else (60, 1)
    return 86_400 * int(days or 0) + sum(part * unit for part, unit in zip(parts, units, strict=False))


def _time(text: str) -> str:
    if not seconds_of(text):
        raise ValueError("should be a time above zero, such as 90 (minutes), 2:59:00 or 1-12:00:00")
    return text


def _memory(text: str) -> str:
    if not (found := re.fullmatch(r"(\d+) ?(?:([KMGT])I?B?)?", text.upper())):
        raise ValueError("should be a whole amount, such as 2G or 1500M")
    return found[1] + (found[2] or "")


def _as_flag(name: str) -> str:
    return name.strip().lower().replace("_", "-").removeprefix("--")


def _flag_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z-]*", flag := _as_flag(name)):
        raise ValueError(f"'{name}' should be the long name of an sbatch flag, such as constraint")
    if flag in _OWN_FLAGS:
        raise ValueError(f"Sparring sets --{flag} itself")
    if flag in _FLAGS_WITHOUT_ID:
        raise ValueError(f"with --{flag}, sbatch would not give the job's id at once. Leave it out")
    if flag in ("cluster", "clusters"):
        raise ValueError(
            f"only sbatch would see --{flag}, and the jobs could not be followed. Set SLURM_CLUSTERS"
        )
    if flag in _FLAGS_WITH_KEYS:
        raise ValueError(f"--{flag} has its own key. Give it as {_FLAGS_WITH_KEYS[flag]}, outside options")
    return flag


def _each_flag_once(options: Any) -> Any:
    written: dict[str, str] = {}
    for name in options if isinstance(options, dict) else ():
        if (first := written.setdefault(_as_flag(str(name)), name)) != name:
            raise ValueError(f"'{name}' is the same flag as '{first}'. Keep one")
    return options


def _as_switch(value: Any) -> Any:
    """sbatch refuses --exclusive=true."""
    return {"true": True, "false": False}.get(value.lower(), value) if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_as_text), AfterValidator(_one_line)]
OptionalText = Annotated[Text | None, BeforeValidator(_blank_as_none)]
Options = Annotated[
    dict[Annotated[str, AfterValidator(_flag_name)], Annotated[Text | bool, BeforeValidator(_as_switch)]],
    BeforeValidator(_each_flag_once),
]


class Cluster(Settings):
    """In a file the keys are in camel case, as in `memPerCpu`."""

    model_config = ConfigDict(alias_generator=to_camel)

    time: Annotated[Text, AfterValidator(_time)]
    """The limit of one job."""
    account: OptionalText = None
    partition: OptionalText = None
    nodes: Count = 1
    """The cores of one job, on any nodes. Each works on its own."""
    tasks_per_node: Count | None = None
    """How many tasks each core does in turn. By default, short ones are bundled and long ones are not."""
    cpus_per_task: Count = 1
    """Gives each of the `nodes` this many cores, for one training run."""
    mem_per_cpu: Annotated[Text, AfterValidator(_memory)] | None = None
    gpus: OptionalText = None
    """For each of the `nodes`, as in 1 or a100:1."""
    output: OptionalText = None
    """The log file, with SLURM's patterns and environment variables. By default it is in the sweep."""
    email: OptionalText = None
    email_type: OptionalText = None
    max_array_size: Count | None = None
    """The most jobs in one array. By default SLURM is asked."""
    max_running: Count | None = None
    """The most jobs of an array that run at once."""
    requeues: Whole = 20
    """How often a job may return to the queue at its time limit."""
    setup: tuple[str, ...] = ()
    """Shell commands that come first in each job, such as `module load cuda`."""
    options: Options = Field(default_factory=dict)
    """Any other flags of sbatch, by their long names."""

    def flags(self, cores: int) -> dict[str, str | bool]:
        """Return the flags of sbatch for a job of this many cores."""
        asked: dict[str, str | bool | None] = {
            "account": self.account,
            "partition": self.partition,
            "time": self.time,
            "ntasks": str(cores),
            "nodes": f"1-{cores}",
            "cpus-per-task": str(self.cpus_per_task),
            "mem-per-cpu": self.mem_per_cpu,
            "gpus-per-task": None if self.gpus == "0" else self.gpus,
            "output": self.output and os.path.expandvars(os.path.expanduser(self.output)),  # noqa: PTH111
            "mail-user": self.email,
            "mail-type": self.email_type,
            "signal": f"USR2@{min(90, seconds_of(self.time) // 4)}",
            "requeue": True,
        }
        return {name: value for name, value in (asked | self.options).items() if value}

    def require_log_folder(self) -> None:
        """SLURM drops a job without a word if it cannot open the log."""
        folder = self._log_folder()
        fixed = next(each for each in (folder, *folder.parents) if "%" not in str(each))
        if not fixed.is_dir():
            raise SettingError("output", f"there is no folder {fixed}. Create it, or leave this key out.")

    def make_log_folder(self, job_name: str) -> None:
        """Make a folder that is named after the job, which nobody could make beforehand."""
        known = str(self._log_folder()).replace("%x", job_name).replace("%u", getpass.getuser())
        if "%" not in known:
            with writing(folder := Path(known)):
                folder.mkdir(parents=True, exist_ok=True)

    def _log_folder(self) -> Path:
        flags = self.flags(1)
        return Path(str(flags.get("chdir", ""))) / Path(str(flags.get("output", ""))).parent
