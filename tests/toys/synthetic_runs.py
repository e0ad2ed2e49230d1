"""Runs and sweeps with chosen contents, written without any training."""

import json
import shutil
from dataclasses import asdict
from itertools import cycle

import numpy as np

from sparring.algorithms.description import OF_PPO
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec
from sparring.metagame.bradley_terry import Dispersion
from sparring.metagame.payoffs import PayoffTable
from sparring.metagame.scoring import Scoring
from sparring.policies.files import Header
from sparring.runs import writer
from sparring.runs.checkpoints import SHARED, Checkpoint
from sparring.runs.records import LearnerRecord, Manifest, Member, Position, RunState, Standing
from sparring.runs.run import Run
from sparring.storage.tensors import digest
from sparring.sweeps.curves import Chunk, Series
from sparring.sweeps.folder import SettingFolder, SweepFolder
from sparring.sweeps.setting import ID_LENGTH, Plan, Setting
from sparring.training.config.experiment import Experiment

SPEC = GameSpec.symmetric("toy", Discrete(1), Discrete(3), turn_based=False)
STEP = 1000
WEIGHTS = {"weight": np.zeros(1)}
PSRO = {"scheme": {"kind": "sequential", "solver": "nash"}}


def rows(count=20, **metrics):
    """Each metric is a number, or a function of the row's index."""
    common = {
        "games": 100,
        "return": 0.1,
        "length": 5.0,
        "truncated": 0.0,
        "ppo/entropy": 1.0,
        "ppo/value": 0.5,
    }
    return [
        {"steps": (i + 1) * STEP, "seconds": (i + 1) / 2, "stage": "main", "learner": "main"}
        | {key: value(i) if callable(value) else value for key, value in (common | metrics).items()}
        for i in range(count)
    ]


def evaluation(index, exploitability=None, mixture=None, random=None, **entries):
    rating = {"rating": 10.0 * index, "rating_low": 10.0 * index - 5, "rating_high": 10.0 * index + 5}
    learner = rating | {"scores": {"random": 0.9}, "rivals": {}, "opponents": {"@main": 0.8, "@0": 0.2}}
    return {
        "steps": (index + 1) * STEP,
        "exploitability": exploitability,
        "random_exploitability": random,
        "mixture": mixture or {},
        "learners": {"main": learner | entries},
    }


def round_robin(scores, games=200):
    """Member i has `scores[i][j]` against each older j, and is level with the random bot."""
    size = len(scores)
    between = [(f"@{i}/0", f"@{j}/0", games * scores[i][j], games) for i in range(size) for j in range(i)]
    return [(f"@{i}/0", "random/0", games / 2, games) for i in range(size)] + between


def write_run(
    path,
    *,
    metrics=None,
    evaluations=None,
    members=3,
    lineages=("main",),
    pairings=None,
    payoffs=None,
    ending="finished",
    spec=SPEC,
    stake=None,
    dispersion=1.0,
    description=OF_PPO,
    rating=None,
    **settings,
):
    """`ending` is finished, stopped, crashed, or None for a run that has no checkpoint.

    The members are frozen from the learners in `lineages`, in turn. With a `stake`, scores go by amounts.
    """
    metrics = rows() if metrics is None else metrics
    evaluations = [evaluation(i) for i in range(len(metrics))] if evaluations is None else evaluations
    steps = metrics[-1]["steps"] if metrics else 0
    budget = steps if ending == "finished" else 2 * steps + STEP
    defaults = {"game": "toy", "steps": budget, "learners": {"main": {}}, "gate": {"every": STEP}}
    defaults["stages"] = [{"name": "main"}]
    experiment = Experiment.model_validate(defaults | settings).model_dump(mode="json")
    with writer.claim(path) as folder:
        manifest = Manifest(created="2025-01-02", versions={"jax": "0.0.7"}, threads=1, experiment=experiment)
        manifest.description = description
        writer.write_manifest(folder, manifest)
    if ending is not None:
        position = Position(budget=budget, steps=steps, seconds=10.0, stage_name="main")
        position.finished, position.saved_on_exit = ending == "finished", ending != "crashed"
        pairings = round_robin(np.full((members, members), 0.7)) if pairings is None else pairings
        (path / "checkpoints").mkdir()
        frozen = population(members, lineages, rated=bool(pairings))
        checkpoint = _checkpoint(position, spec, frozen, pairings, payoffs)
        checkpoint.state.scoring, checkpoint.state.dispersion = Scoring(stake), Dispersion(dispersion)
        if rating:
            checkpoint.state.learners["main"].standing = Standing(steps=steps, rating=rating, scores={})
        checkpoint.write(folder.checkpoint_path(steps))
        checkpoint.learner("main").write(answer := path / "policy.safetensors")
        (path / "policies").mkdir()
        for number in range(members):
            shutil.copyfile(answer, folder.member_path(number))
        for name, lines in (("metrics.jsonl", metrics), ("evaluations.jsonl", evaluations)):
            (path / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return Run(path)


def population(size, lineages=("main",), rated=True):
    return [
        Member(
            number=n, learner=learner, side=0, steps=n * STEP, sha256=digest(WEIGHTS), elo=1200, rated=rated
        )
        for n, learner in zip(range(size), cycle(lineages))
    ]


def _checkpoint(position, spec, members, pairings, payoffs):
    header = Header(game=spec, network={}, roles=tuple(role.name for role in spec.roles))
    state = RunState(
        position=position,
        learners={"main": LearnerRecord(header=header, teams=(0, 1), steps=position.steps, elo=1200)},
        members=members,
        pairings=pairings,
    )
    tensors = Checkpoint.named("main", {"policy": WEIGHTS})
    if payoffs is not None:
        mean = np.pad(np.array(payoffs, float), (1, 0), constant_values=np.nan)  # The learner comes first.
        table = PayoffTable(mean, np.where(np.isnan(mean), 0, 50), np.zeros_like(mean))
        tensors |= Checkpoint.named(SHARED, {"payoffs": asdict(table)})
    return Checkpoint(state, tensors)


def write_sweep(path, results, files=None):
    """Two runs for each rate. `results` holds the ratings of those that have finished.

    A rating is one number, or a curve. `files` has the hashes of the code. It gives the settings' folders.
    """
    settings = [
        Setting(
            id=f"{index:0{ID_LENGTH}x}",
            index=index,
            subject="toy",
            parameters={"rate": rate},
            experiment={},
            files=files or {},
        )
        for index, rate in enumerate(results)
    ]
    plan = Plan(
        name="rates",
        file=None,
        family="training",
        measures=["rating"],
        first_seed=0,
        runs=2,
        settings=settings,
    )
    SweepFolder(path).create()
    SweepFolder(path).write_plan(plan)
    for setting, ratings in zip(settings, map(np.array, results.values()), strict=True):
        if len(ratings):
            values = ratings.reshape(len(ratings), -1)
            curves = {"rating": Series(STEP * np.arange(1, 1 + values.shape[1]), values)}
            SettingFolder([path / plan.path_of(setting)]).add_chunk(
                Chunk(np.arange(len(values)), np.isnan(values[:, -1]), curves)
            )
    return [path / plan.path_of(setting) for setting in settings]


def panels(page):
    return {panel["title"]: panel for section in page["sections"] for panel in section["panels"]}


def column(table, name):
    return [row[table["columns"].index(name)] for row in table["rows"]]
