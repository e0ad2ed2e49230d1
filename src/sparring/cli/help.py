"""`sparring --help` lists the commands by job."""

from typing import Any

from typer.core import TyperGroup

JOBS = {
    "Train": ("train", "resume", "status", "stop", "solve", "learn"),
    "Measure strength": ("match", "tournament", "rate", "exploitability"),
    "Look at runs and play": ("dashboard", "report", "watch", "play", "analyse", "comms"),
    "Make a bot for a game": ("record", "imitate", "levels", "export"),
    "Compare settings": ("sweep", "results", "plot", "merge"),
    "Find and check inputs": ("list", "check"),
}


class CommandsByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), self._summary(name)) for name in names])

    def _summary(self, name: str) -> str:
        return (self.commands[name].help or "").partition("\n")[0]
