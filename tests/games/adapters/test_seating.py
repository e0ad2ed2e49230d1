import pytest

from sparring.errors import InputError
from sparring.games.adapters.seating import infer_seats
from sparring.games.settings import GameSettings
from sparring.games.spaces import Box, Discrete


def seat(names, widths=None, **settings):
    names = names.split()
    observations = [Box((width,)) for width in widths or [1] * len(names)]
    seats, roles = infer_seats(
        names, observations, [Discrete(2)] * len(names), GameSettings(name="g", **settings)
    )
    assert [seat.name for seat in seats] == names
    assert {role.name for role in roles} == {seat.role for seat in seats}
    return [seat.team for seat in seats], " ".join(seat.role for seat in seats)


@pytest.mark.parametrize(
    ("names", "widths", "teams", "roles"),
    [
        ("player_1 player_2", None, [0, 1], "player player"),
        ("first_0 second_0", None, [0, 1], "player player"),
        ("alice bob carol", None, [0, 1, 2], "player player player"),
        ("0 1", None, [0, 1], "player player"),
        ("red_0 blue_0 red_1 blue_1", None, [0, 1, 0, 1], "player player player player"),
        ("adversary_0 adversary_1 agent_0", None, [0, 0, 1], "adversary adversary agent"),
        ("adversary_0 agent_0", [1, 2], [0, 1], "adversary agent"),
        ("player_0 player_1", [1, 2], [0, 1], "player_0 player_1"),
    ],
)
def test_plain_cases_are_inferred(names, widths, teams, roles):
    assert seat(names, widths) == (teams, roles)


def test_settings_override():
    found = seat("p0 p1 p2", teams=[["p1"], ["p0", "p2"]], roles={"pair": ["p0", "p2"], "lone": ["p1"]})
    assert found == ([1, 0, 1], "pair lone pair")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"teams": [["red_0"], ["blue0"]]}, "Did you mean 'blue_0'"),
        ({"teams": [["red_0"]]}, "leaves out blue_0"),
        ({"teams": [["red_0", "blue_0"], []]}, "without agents"),
        ({"roles": {"a": ["red_0"], "b": ["red_0", "blue_0"]}}, "'red_0' 2 times"),
        ({"roles": {"a": ["red_0", "blue_0"]}}, "separate roles"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        seat("red_0 blue_0", [1, 2], **settings)
