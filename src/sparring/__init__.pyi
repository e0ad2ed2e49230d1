# The public names. Type checkers read this file, and so does `__init__.py` as it is imported.

from .api.analyse import analyse as analyse
from .api.catalog import list as list
from .api.check import check as check
from .api.comms import comms_evaluate as comms_evaluate
from .api.comms import comms_interpret as comms_interpret
from .api.contests import match as match
from .api.contests import tournament as tournament
from .api.dashboard import dashboard as dashboard
from .api.dashboard import report as report
from .api.exploitability import exploitability as exploitability
from .api.export import export as export
from .api.imitation import imitate as imitate
from .api.imitation import record as record
from .api.inputs import load_policy as load_policy
from .api.learn import learn as learn
from .api.levels import levels as levels
from .api.plot import plot as plot
from .api.rating import rate as rate
from .api.results import load_results as load_results
from .api.results import merge as merge
from .api.results import results as results
from .api.running import Interrupted as Interrupted
from .api.runs import load_run as load_run
from .api.runs import status as status
from .api.runs import stop as stop
from .api.solve import solve as solve
from .api.sweep import sweep as sweep
from .api.train import resume as resume
from .api.train import train as train
from .api.watch import play as play
from .api.watch import watch as watch
from .errors import InputError as InputError
from .errors import SparringError as SparringError
from .games.catalog import make_game as make_game
from .kernels.operations import plain_jax as plain_jax
from .policies.neural import Policy as Policy
from .process import configure as configure
from .runs.run import Run as Run
from .training.callbacks import Callback as Callback

__version__: str
from .algorithms.algorithm import Algorithm as Algorithm
from .algorithms.description import Description as Description
from .algorithms.description import Metric as Metric
from .algorithms.ppo import PPO as PPO
from .training.schemes.scheme import Scheme as Scheme
