"""Unity's link against what Unity's own code sent, and against what ML-Agents' own link reads."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import grpc
import numpy as np
import pytest

from sparring.games import spaces
from sparring.games.engines.link import Options, Sampler
from sparring.games.engines.unity.link import UnityLink
from sparring.grouping import group_by_key

from toys import links
from toys.clusters import Namespace, cluster_or_skip, loopback_only
from toys.shared_files import SHARED, installed, require
from toys.unity_build import build, journal, wire

pytestmark = pytest.mark.slow

CALLS, SEED = 90, 5
BUILDS = {
    "traps": ("tug", {}),
    "wide": ("tug", {"floats": 336, "steady": True, "groups": False, "arenas": 2}),
    "roles": ("tug", {"asymmetric": True, "late": 10, "arenas": 2}),
    "old choices": ("tug", {"protocol": "1.2.0", "package": "1.6.0", "groups": False, "arenas": 2}),
    "old continuous": ("aim", {"protocol": "1.2.0", "package": "1.6.0", "arenas": 2}),
    "hybrid": ("aim", {"hybrid": True, "arenas": 2}),
    **{
        pixels: ("camera", {"pixels": pixels, "arenas": 1})
        for pixels in ("png", "floats", "grey", "first", "joined")
    },
    "floats, channels last": ("camera", {"pixels": "floats", "package": "2.3.0", "arenas": 1}),
    **{game: (game, {"arenas": 2}) for game in ("buffer", "lock", "sacrifice")},
}
PARAMETERS = {
    "length": 2.0,
    "wind": Sampler("uniform", (-1, 1), 1),
    "mass": Sampler("gaussian", (5, 0.5), 2),
    "size": Sampler("intervals", (1, 2, 4, 8), 3),
}


def full_name(behaviour):
    return f"{behaviour.name}?team={behaviour.team}"


def replay(calls, port):
    with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        return list(map(channel.unary_unary("/communicator_objects.UnityToExternalProto/Exchange"), calls))


def test_the_recorded_calls_of_unitys_own_code_decode_as_ml_agents_decodes_them():
    samples = require(SHARED / "samples" / "unity")
    recorded, expected = (
        list(map(json.loads, (samples / name).read_text().splitlines()))
        for name in ("tug.jsonl", "tug.expected.jsonl")
    )
    calls = [base64.b64decode(each["game"]) for each in recorded[:62]]
    with ThreadPoolExecutor(1) as game, closing(UnityLink()) as link:
        answers, reports = game.submit(replay, calls, link.port), []
        waiting = lambda: answers.done() and answers.result()  # noqa: E731
        link.greet(Options(), waiting)
        link.reset({"wind": 0.25})
        for call in range(60):
            reports.append(link.receive(waiting))
            link.act([links.in_turn(records, call) for records in reports[-1].records])
        first_reset = answers.result()[1]
    decoded = [
        {
            "exchange": row["call"],
            "behaviour": full_name(row["behaviour"]),
            "done": row["done"],
            "id": row["agent"],
            "cut": row["cut_short"],
            "group": row["group"],
            "reward": round(float(row["reward"]), 4),
            "group_reward": round(float(row["group_reward"]), 4),
            "obs": row["observation"].tolist(),
            "forbidden": [] if row["done"] else (~row["legal"]).tolist(),
        }
        for row in links.rows(reports)
    ]
    assert len(expected) == 464
    assert sorted(decoded, key=lambda row: (row["exchange"], row["behaviour"], row["done"])) == expected
    # The game obeyed the recorded answer's two messages: a time scale of 20, and the wind.
    obeyed = wire.read(wire.read(wire.read(base64.b64decode(recorded[1]["trainer"]))[3][0])[1][0])[5][0]
    assert obeyed[:28] in first_reset
    assert obeyed[28:] in first_reset


@pytest.fixture(scope="module")
def official(tmp_path_factory):
    """For each build, what the official package decoded, and the build's own journal."""
    python, folder = (
        installed("mlagents-envs") / "python" / "bin" / "python",
        tmp_path_factory.mktemp("official"),
    )
    paths = [build(folder / str(at), game, **switches) for at, (game, switches) in enumerate(BUILDS.values())]
    oracle = Path(links.__file__).with_name("ml_agents_oracle.py")
    with cluster_or_skip(loopback_only) as keeper:
        ended = Namespace(folder, keeper).run(
            python, "-I", oracle, CALLS, SEED, *paths, env={"no_proxy": "localhost"}
        )
    assert ended.returncode == 0, ended.stderr
    decoded = [json.loads(line) for line in ended.stdout.splitlines() if line.startswith("{")]
    return dict(zip(BUILDS, zip(decoded, map(journal, paths), strict=True), strict=True))


@pytest.mark.parametrize("name", BUILDS)
def test_ml_agents_own_link_reads_the_stand_in_as_ours_does_and_tells_it_the_same(official, name, tmp_path):
    (decoded, noted), (game, switches) = official[name], BUILDS[name]
    path = build(tmp_path, game, **switches)
    with links.session(UnityLink(), path, options=Options(SEED), parameters=PARAMETERS) as session:
        reports = [*session.play(CALLS - 1), session.receive()]
    ours = sorted(links.rows(reports), key=lambda row: (row["call"], row["behaviour"].team, row["done"]))
    assert len(ours) == len(decoded["records"]) >= CALLS
    for row, theirs in zip(ours, decoded["records"], strict=True):
        behaviour, sensors, forbidden = row["behaviour"], theirs.pop("sensors"), theirs.pop("forbidden")
        assert {key: row[key] for key in theirs} | {"behaviour": full_name(behaviour)} == theirs
        assert row["done"] or (~row["legal"]).tolist() == forbidden
        for (leaf, flat), sensed in zip(
            spaces.split(behaviour.observation, row["observation"]), sensors, strict=True
        ):
            np.testing.assert_allclose(flat.reshape(leaf.shape) / (leaf.high or 1), sensed, atol=1e-6)
    assert group_by_key(each[:2] for report in reports for each in report.statistics) == decoded["statistics"]
    told = [
        [entry | {"pid": 0} for entry in entries if entry["event"] not in ("start", "quit")]
        for entries in (journal(path), noted)
    ]
    assert told[0] == told[1]
