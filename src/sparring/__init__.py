"""Train agents by playing them against each other, and learn how strong they really are.

Each name is imported when it is first used, so that `sparring --help` and `status` need no JAX.
"""

import importlib

TYPE_CHECKING = False  # `typing` is slow to import, and the command cannot catch Ctrl-C until this has run.

__version__ = "0.1.0"

_HOMES = {
    "api.check": ("check",),
    "api.comms": ("comms_evaluate", "comms_interpret"),
    "api.contests": ("match", "tournament"),
    "api.exploitability": ("exploitability",),
    "api.export": ("export",),
    "api.runs": ("list", "load_run", "status", "stop"),
    "api.inputs": ("load_policy",),
    "api.results": ("load_results", "merge", "plot", "results"),
    "api.sweep": ("sweep",),
    "api.dashboard": ("dashboard", "report"),
    "api.watch": ("play", "watch"),
    "api.train": ("Interrupted", "resume", "train"),
    "errors": ("InputError", "SparringError"),
    "games.catalog": ("make_game",),
    "policies.neural": ("Policy",),
    "runs.run": ("Run",),
    "training.callbacks": ("Callback",),
}

__all__ = [
    "Callback",
    "InputError",
    "Interrupted",
    "Policy",
    "Run",
    "SparringError",
    "check",
    "comms_evaluate",
    "comms_interpret",
    "dashboard",
    "exploitability",
    "export",
    "list",
    "load_policy",
    "load_results",
    "load_run",
    "make_game",
    "match",
    "merge",
    "play",
    "plot",
    "report",
    "results",
    "resume",
    "status",
    "stop",
    "sweep",
    "tournament",
    "train",
    "watch",
]

if TYPE_CHECKING:
    from sparring.api.check import check
    from sparring.api.comms import comms_evaluate, comms_interpret
    from sparring.api.contests import match, tournament
    from sparring.api.dashboard import dashboard, report
    from sparring.api.exploitability import exploitability
    from sparring.api.export import export
    from sparring.api.inputs import load_policy
    from sparring.api.results import load_results, merge, plot, results
    from sparring.api.runs import catalogue as list
    from sparring.api.runs import load_run, status, stop
    from sparring.api.sweep import sweep
    from sparring.api.train import Interrupted, resume, train
    from sparring.api.watch import play, watch
    from sparring.errors import InputError, SparringError
    from sparring.games.catalog import make_game
    from sparring.policies.neural import Policy
    from sparring.runs.run import Run
    from sparring.training.callbacks import Callback
else:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(
                    importlib.import_module(f"sparring.{module}"), "catalogue" if name == "list" else name
                )
        raise AttributeError(f"module 'sparring' has no attribute '{name}'")

    def __dir__() -> object:
        return __all__
