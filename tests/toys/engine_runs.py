"""What the tests and the benchmarks ask about the stand-in games, and about runs of them."""

import time
from contextlib import suppress

import numpy as np
import psutil
from scipy.stats import spearmanr

import sparring
from sparring.runs.ratings import Ratings

from toys.unity_build import journal, tug


def survivors(build_or_processes, seconds=10):
    """Give a build's processes, or those of a list, that are still running after a wait."""
    processes = build_or_processes if isinstance(build_or_processes, list) else started(build_or_processes)
    deadline = time.monotonic() + seconds
    while (processes := list(filter(_runs, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return processes


def started(path):
    """Give the build's processes that still exist. An id may have gone to another program since."""
    found = []
    for entry in journal(path, "start"):
        with suppress(psutil.Error):
            process = psutil.Process(entry["pid"])
            found += [process] * (str(path) in process.cmdline())
    return found


def _runs(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def rank_correlation(run):
    """Compare the ratings of a tug run's snapshots with their skills, which no game was played to find."""
    state = run.checkpoint().state
    fit = Ratings(state.pairings, state.dispersion.ratio)
    ratings = [fit.of(member.number, 0).value for member in state.members]
    skills = [_skill(sparring.load_policy(f"{run.path}@{member.number}")) for member in state.members]
    return float(spearmanr(ratings, skills).statistic)


def _skill(policy):
    (sensor,) = policy.game.roles[0].observation.parts

    def probabilities(seen, legal):
        return np.hstack(policy.probabilities({sensor: np.array(seen)}, np.array(legal), seat=0))

    return tug.skill(probabilities)
