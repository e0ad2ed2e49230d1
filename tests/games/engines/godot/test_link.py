"""Godot's link against messages that are written out here, in the plugin's forms."""

import json
import socket
import struct
from contextlib import closing

import numpy as np
import pytest

from sparring.errors import InputError
from sparring.games import spaces
from sparring.games.engines.godot.link import GodotLink
from sparring.games.engines.link import LinkError, Options, PortInUseError
from sparring.games.spaces import Box, Discrete

SEES = {"obs": {"size": [1], "space": "box"}}
DOES = {"move": {"size": 3, "action_type": "discrete"}}


def seat(names, teams):
    return [(place % 2 if team is None else team, place + 1) for place, team in enumerate(teams)]


def silent():
    raise AssertionError("The link waits for a message that will not come.")


class Game:
    """The game's side of the socket. Its messages are sent ahead, so that no thread is needed."""

    def __init__(self, link):
        self.link, self.socket = link, socket.create_connection(("127.0.0.1", link.port))
        self._heard = self.socket.makefile("rb")

    def say(self, text):
        self.socket.sendall(struct.pack("<I", len(text)) + text.encode())

    def start(self, obs=({"obs": [0]}, {"obs": [0]}), info=None, **declared):
        """Give the first report. Before it, the stale actions have won a game."""
        declared = {"n_agents": len(obs), "observation_space": SEES, "action_space": DOES} | declared
        state = {"obs": obs} | ({"info": info} if info else {})
        self.say(json.dumps({"type": "env_info", **declared}))
        self.say(json.dumps({"type": "reset", **state}))
        self.say(json.dumps({"type": "step", "reward": [1] * len(obs), "done": [True] * len(obs), **state}))
        self.link.greet(Options(), silent)
        self.link.reset({})
        return self.link.receive(silent).records

    def step(self, seen, reward=0, done=False, **info):
        """Give the records of the first of two agents."""
        message = {"type": "step", "obs": [{"obs": [seen]}] * 2, "reward": [reward, 0], "done": [done, False]}
        self.say(json.dumps(message | {"info": [info, {}]}))
        return self.link.receive(silent).records[0]

    def heard(self, count):
        return [json.loads(self._heard.read(*struct.unpack("<I", self._heard.read(4)))) for _ in range(count)]

    def close(self):
        self._heard.close()
        self.socket.close()


@pytest.fixture
def game():
    with closing(GodotLink(0, seat)) as link, closing(Game(link)) as game:
        yield game


def test_an_old_plugins_agents_share_one_space_and_nothing_stale_outlives_a_reset(game):
    left, right = game.start()
    assert [(each.behaviour.name, each.behaviour.team) for each in (left, right)] == [
        ("shared_policy", 0),
        ("shared_policy", 1),
    ]
    assert (left.behaviour.observation, left.behaviour.action) == (
        spaces.Dict({"obs": Box((1,))}),
        Discrete(3),
    )
    assert (left.reward.tolist(), left.done.tolist(), left.legal.tolist()) == ([0], [False], [[True] * 3])
    assert (right.agent.tolist(), right.group.tolist()) == ([1], [2])
    game.link.close()
    heard = game.heard(5)
    assert [each["type"] for each in heard] == ["handshake", "env_info", "reset", "action", "close"]
    assert heard[3]["action"] == [{"move": 0}] * 2


def test_actions_return_to_their_agents_places_under_their_keys(game):
    mixed = {"lean": {"size": 2, "action_type": "continuous"}} | DOES
    info = [{"team": 1.0, "action_mask": {"move": [False, True, True]}}, {"team": 0}, {"team": 1}]
    described = {"agent_policy_names": ["keeper", "striker", "keeper"], "action_space": [mixed, DOES, mixed]}
    keepers, striker = game.start([{"obs": [0]}] * 3, info, **described)
    assert (keepers.behaviour.name, keepers.behaviour.team, keepers.agent.tolist()) == ("keeper", 1, [0, 2])
    assert (striker.behaviour.name, striker.behaviour.team) == ("striker", 0)
    assert keepers.legal.tolist() == [[False, True, True], [True] * 3]
    game.link.act([np.array([[2, 0.5, -1], [0, 0, 0.25]], np.float32), np.array([[1]], np.int32)])
    *_, idle, sent = game.heard(5)
    assert idle["action"] == []
    assert json.dumps(sent["action"]) == json.dumps(
        [{"lean": [0.5, -1.0], "move": 2}, {"move": 1}, {"lean": [0.0, 0.25], "move": 0}]
    )


def test_done_ends_one_episode_and_its_observation_begins_the_next(game):
    game.start()
    assert game.step(5, reward=0.5).reward.tolist() == [0.5]
    records = game.step(0, reward=-1, done=True)
    assert (records.agent.tolist(), records.done.tolist()) == ([0, 0], [True, False])
    assert (records.reward.tolist(), records.observation.tolist()) == ([-1, 0], [[5], [0]])
    assert not records.cut_short.any()
    assert np.isnan(records.outcome).all()


@pytest.mark.parametrize(
    ("done", "info", "last", "cut_short", "outcome"),
    [
        (True, {"episode": 1, "outcome": "win"}, 5, False, 1),
        (True, {"episode": 0, "outcome": -1.0}, 5, False, -1),
        (True, {"terminal_observation": {"obs": [7]}, "outcome": "draw"}, 7, False, 0),
        (True, {"terminal_observation": {"obs": [7]}, "TimeLimit.truncated": True}, 7, True, np.nan),
        (False, {"episode": 1}, 5, True, np.nan),  # A restart without `done`.
        (True, {"episode": 2, "outcome": "win"}, 5, True, np.nan),  # Two games in one step.
    ],
)
def test_info_says_how_an_episode_ended(game, done, info, last, cut_short, outcome):
    game.start(info=[{"episode": 0}, {}])
    assert game.step(5, episode=0).done.tolist() == [False]
    records = game.step(0, done=done, **info)
    assert (records.done.tolist(), records.cut_short.tolist()) == ([True, False], [cut_short, False])
    assert records.observation.tolist() == [[last], [0]]
    np.testing.assert_equal(records.outcome[0], outcome)


def test_a_cameras_pixels_are_interleaved_whatever_it_declares(game):
    sees = {"camera_2d": {"size": [3, 1, 2], "space": "box"}, "lane": {"size": 3, "space": "discrete"}}
    (records,) = game.start([{"camera_2d": "010203fdfeff", "lane": 2}], observation_space=sees)
    assert records.behaviour.observation.parts["camera_2d"] == Box((1, 2, 3), 0, 255, "uint8", False)
    assert records.observation.dtype == np.uint8
    assert records.observation.tolist() == [[1, 2, 3, 253, 254, 255, 0, 0, 1]]


def test_a_mask_beside_the_observation_is_no_part_of_it(game):
    sees = SEES | {"action_mask": {"size": [3], "space": "box"}}
    (records,) = game.start([{"obs": [4], "action_mask": [1.0, 0.0, 1.0]}], observation_space=sees)
    assert (records.observation.tolist(), records.legal.tolist()) == ([[4]], [[True, False, True]])


def test_null_is_nan_and_a_huge_number_is_infinite(game):
    game.start()
    game.say(
        '{"type":"step","obs":[{"obs":[null]},{"obs":[1e99999]}],"reward":[0,null],"done":[false,false]}'
    )
    left, right = game.link.receive(silent).records
    np.testing.assert_equal([left.observation[0, 0], right.observation[0, 0]], [np.nan, np.inf])
    assert np.isnan(right.reward[0])


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        (lambda game: game.say('{"type":"step","reward":[nan]}'), r"not JSON, near .*\[nan\]"),
        (lambda game: game.say('{"type":"call"}'), "the type 'step' was due"),
        (lambda game: game.say('{"type":"step"}'), "the key 'obs' is missing"),
        (lambda game: game.step([1, 2]), r"observation obs does not fit Box\(1,\)"),
        (lambda game: game.step(0, action_mask=[True]), "3 choices, but an action_mask of 1"),
        (lambda game: game.step(0, done=True, outcome="won"), "outcome is 'won'"),
        (lambda game: game.socket.sendall(struct.pack("<I", 2**30)), "too large a message: 1,024 MiB"),
        (Game.close, "it hung up"),
    ],
)
def test_a_faulty_step_is_named(game, fault, problem):
    game.start()
    with pytest.raises(LinkError, match=problem):  # noqa: PT012
        fault(game)
        game.link.receive(silent)


@pytest.mark.parametrize(
    ("declared", "problem"),
    [
        ({"obs": []}, "no agent to train"),
        ({"observation_space": {"obs": {"size": [1], "space": "repeated"}}}, "has the space 'repeated'"),
        ({"action_space": {"move": {"size": 0, "action_type": "discrete"}}}, "its action move"),
        ({"obs": [{"obs": [0]}] * 3, "action_space": [DOES, DOES, {}]}, "differ in their spaces"),
    ],
)
def test_a_scene_that_cannot_be_trained_is_named(game, declared, problem):
    with pytest.raises(LinkError, match=problem):
        game.start(**declared)


def test_parameters_and_a_port_in_use_are_refused(game):
    with pytest.raises(InputError, match="no parameters, such as 'wind'"):
        game.link.reset({"wind": 1.0})
    with pytest.raises(PortInUseError, match=f"Port {game.link.port} is in use"):
        GodotLink(game.link.port, seat)
