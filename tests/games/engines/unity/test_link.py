"""Unity's link against the stand-in build, which must also show each of the protocol's traps."""

import socket
import subprocess
import sys
from collections import Counter
from contextlib import closing

import numpy as np
import psutil
import pytest

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.engines import listening
from sparring.games.engines.link import LinkError, Options, PortInUseError, Sampler
from sparring.games.engines.unity import side_channels
from sparring.games.engines.unity.link import UnityLink
from sparring.games.spaces import Box, Discrete, MultiDiscrete

from toys import links
from toys.unity_build import build, journal, tug


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """The reports of a long tug of war with a reset near its end, and the build."""
    path = build(tmp_path_factory.mktemp("tug"), arenas=2, late=20)
    options = Options(seed=2**31 + 7, areas=2, time_scale=3)
    with links.session(UnityLink(), path, options=options, parameters={"wind": 0.25}) as session:
        reports = session.play(400)
        session.receive()
        session.link.reset({"wind": Sampler("intervals", (2, 3, 5, 6), seed=1)})
        return reports, session.play(30), path


def test_behaviours_have_their_teams_and_spaces_even_if_they_join_late(played):
    rows = links.rows(played[0])
    first, second = dict.fromkeys(row["behaviour"] for row in rows)
    assert [(each.name, each.team) for each in (first, second)] == [("Tug", 0), ("Tug", 1)]
    assert first.observation == second.observation == spaces.Dict({"VectorSensor": Box((tug.FLOATS,))})
    assert first.action == MultiDiscrete((4, 2))
    assert min(row["call"] for row in rows if row["behaviour"] is second) > 5


def test_a_mask_is_true_where_legal_and_every_agent_gets_a_legal_action(played):
    decisions = [row for row in links.rows(played[0]) if not row["done"]]
    cues = [row["observation"][: tug.CUES].argmax() for row in decisions]
    assert tug.CUES - 1 in cues  # It sends no mask.
    for cue, row in zip(cues, decisions, strict=True):
        assert (~row["legal"]).tolist() == (tug.forbidden(cue) or [False] * 6)
    assert journal(played[2], "forbidden") == journal(played[2], "miscounted") == []


def test_the_stand_in_shows_the_traps(played):
    reports, rows = played[0], links.rows(played[0])
    twice = [key for key, count in Counter((row["call"], row["agent"]) for row in rows).items() if count == 2]
    assert twice
    assert any(all(records.done.all() for records in report.records) for report in reports)
    assert {4, 12} <= {sum((~records.done).sum() for records in report.records) for report in reports}
    assert len({row["agent"] for row in rows}) > 16  # Those who fell came back with new numbers.
    assert len({row["group"] for row in rows}) == 8
    assert any(row["cut_short"] for row in rows)
    assert any(row["group_reward"] and not row["done"] for row in rows)  # From a game that was ended twice.


def test_settings_and_parameters_reach_the_game(played):
    before, after, path = played
    (welcome,) = journal(path, "welcome")
    assert (welcome["seed"], welcome["areas"], welcome["protocol"]) == (7, 2, "1.5.0")
    assert {each["setting"]: each["values"] for each in journal(path, "engine")} == {
        "size": [84, 84],
        "quality": [5],
        "time_scale": [3],
        "target_frame_rate": [-1],
        "capture_frame_rate": [60],
    }
    assert {row["observation"][-1] for row in links.rows(before)} == {0.25}
    assert {int(row["observation"][-1]) for row in links.rows(after)} == {2, 5}


def test_statistics_come_with_their_summaries(played):
    told = [statistic for report in played[0] for statistic in report.statistics]
    assert {(name, summary) for name, _, summary in told} == {
        ("Tug/Rounds", "mean"),
        ("Tug/Games", "sum"),
        ("Tug/Wind", "latest"),
    }
    assert {value for name, value, _ in told if name == "Tug/Wind"} == {0.25}


@pytest.mark.parametrize(
    ("game", "switches", "action"),
    [
        ("aim", {"hybrid": True}, spaces.Dict({"discrete": Discrete(2), "continuous": Box((1,), -1, 1)})),
        ("aim", {"protocol": "1.2.0"}, Box((1,), -1, 1)),
        ("buffer", {"protocol": "1.2.0"}, Discrete(3)),
    ],
)
def test_right_actions_win_in_the_old_layout_and_the_new(tmp_path, game, switches, action):
    def right(seen):
        if game == "buffer":
            things = seen[:, :24].reshape(-1, 6, 4)
            return (things[..., :1] * things[..., 1:]).sum(axis=1).argmax(axis=1)[:, None]
        return seen[:, ::-1] if "hybrid" in switches else seen[:, :1]

    with links.session(UnityLink(), build(tmp_path, game, **switches)) as session:
        for _ in range(5):
            (records,) = session.receive().records
            session.link.act([right(records.observation[~records.done])])
    assert records.behaviour.action == action
    assert records.reward[records.done].tolist() == [1] * 8


@pytest.mark.parametrize(("package", "shape"), [("2.3.0-exp.3", (20, 24, 3)), ("3.0.0", (3, 20, 24))])
def test_the_package_orders_the_axes_of_an_image_that_does_not_name_them(tmp_path, package, shape):
    with links.session(UnityLink(), build(tmp_path, "camera", package=package, axis_kinds=False)) as session:
        (records,) = session.receive().records
    assert records.behaviour.observation.parts["CameraSensor"] == Box(shape, 0, 255, "uint8", shape[0] == 3)


def test_a_message_past_grpcs_own_limit_arrives_and_one_past_ours_is_named(tmp_path, monkeypatch):
    path = build(tmp_path, oversize=2, mebibytes=6)
    with links.session(UnityLink(), path) as session:
        assert len(session.play(3)) == 3
    monkeypatch.setattr(listening, "LARGEST_MESSAGE", 5 * 2**20)
    refusal = pytest.raises(LinkError, match="too large a message: 6 MiB, where the limit is 5 MiB")
    with links.session(UnityLink(), path) as session, refusal:
        session.play(3)


def test_nan_is_passed_on_and_the_editors_stop_is_answered(tmp_path):
    with links.session(UnityLink(), build(tmp_path, nan=1, stop=2)) as session:
        assert np.isnan(session.receive().records[0].reward[0])
        session.link.reset({})
        with pytest.raises(LinkError, match="it was stopped"):
            session.receive()
        assert session.process.wait(60) == 0


def test_another_major_version_is_refused(tmp_path):
    refusal = pytest.raises(LinkError, match=r"version 2\.0\.0 of ML-Agents' protocol")
    with refusal, links.session(UnityLink(), build(tmp_path, protocol="2.0.0")):
        pass


def test_it_listens_on_loopback_alone_and_a_port_in_use_is_named():
    with closing(UnityLink()) as link:
        bound = {each.laddr.ip for each in psutil.Process().net_connections() if each.laddr.port == link.port}
        assert bound in ({"127.0.0.1"}, {"::ffff:127.0.0.1"})
        with pytest.raises(PortInUseError, match=f"Port {link.port} is in use"):
            UnityLink(link.port)
    link.close()
    socket.create_server(("127.0.0.1", link.port)).close()


def test_python_can_exit_while_a_call_is_open(tmp_path):
    program = f"""
import subprocess
from sparring.games.engines.link import Options
from sparring.games.engines.unity.link import UnityLink
link = UnityLink()
subprocess.Popen([{str(build(tmp_path))!r}, *link.arguments(Options())])
link.greet(Options(), lambda: None)
"""
    command = [sys.executable, "-c", program]
    ended = subprocess.run(command, env=links.without_proxies(), capture_output=True, timeout=120)
    assert ended.returncode == 0


def test_a_name_that_unity_could_not_read_is_refused():
    with pytest.raises(InputError, match="never find 'größe'"):
        side_channels.parameters({"größe": 1.0})


def test_unknown_channels_are_passed_over_and_a_cut_one_is_named():
    own = bytes(16) + b"\2\0\0\0hi"
    assert side_channels.statistics(own * 2) == []
    with pytest.raises(LinkError, match="cut off"):
        side_channels.statistics(own + own[:10])
