"""Train agents by playing them against each other, and learn how strong they really are.

Each name is imported when it is first used, so that `sparring --help` and `status` need no JAX.
"""

import importlib

TYPE_CHECKING = False  # `typing` is slow to import, and the command cannot catch Ctrl-C until this has run.

__version__ = "0.1.0"

_HOMES = {
    "api.checking": ("check",),
    "api.comms": ("comms_evaluate", "comms_interpret"),
    "api.contests": ("match", "tournament"),
    "api.exploiting": ("exploitability",),
    "api.exporting": ("export",),
    "api.monitoring": ("list", "load_run", "status", "stop"),
    "api.opening": ("load_policy",),
    "api.results": ("load_results", "merge", "plot", "results"),
    "api.sweeping": ("sweep",),
    "api.viewing": ("dashboard", "report"),
    "api.watching": ("play", "watch"),
    "api.training": ("Interrupted", "resume", "train"),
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
    from sparring.api.checking import check
    from sparring.api.comms import comms_evaluate, comms_interpret
    from sparring.api.contests import match, tournament
    from sparring.api.exploiting import exploitability
    from sparring.api.exporting import export
    from sparring.api.monitoring import catalogue as list
    from sparring.api.monitoring import load_run, status, stop
    from sparring.api.opening import load_policy
    from sparring.api.results import load_results, merge, plot, results
    from sparring.api.sweeping import sweep
    from sparring.api.training import Interrupted, resume, train
    from sparring.api.viewing import dashboard, report
    from sparring.api.watching import play, watch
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
