import pytest

from sparring.errors import GameError
from sparring.games.adapters.results import declared_result
from sparring.games.spaces import Discrete
from sparring.games.spec import GameSpec, Role, Seat


def declare(teams, **values):
    seats = [Seat(f"p{index}", team) for index, team in enumerate(teams)]
    spec = GameSpec("g", seats, [Role("player", Discrete(2), Discrete(2))], turn_based=True)
    infos = {s: {k: v[s] for k, v in values.items() if v[s] is not None} for s in range(len(teams))}
    return declared_result(spec, infos)


@pytest.mark.parametrize(
    ("teams", "values", "utility", "rank"),
    [
        ([0, 1], {}, None, None),
        ([0, 1], {"result": ["loss", "win"]}, [-1, 1], [1, 0]),
        ([0, 1], {"result": ["draw", None]}, [0, 0], [0, 0]),
        ([0, 1], {"result": ["loss", None]}, [-1, 1], [1, 0]),
        ([0, 1, 0], {"result": [None, None, "win"]}, [1, -1, 1], [0, 1]),
        ([0, 0], {"result": ["loss", None]}, [-1, -1], [0]),
        ([0, 1, 2], {"rank": [3, 1, 2]}, [-1, 1, 0], [2, 0, 1]),
        ([0, 1], {"utility": [2, -2]}, [2, -2], None),
        ([0, 1], {"utility": [2, 5], "rank": [0, 1], "result": ["win", "loss"]}, [2, 5], [0, 1]),
    ],
)
def test_declared_results(teams, values, utility, rank):
    assert declare(teams, **values) == (utility, rank)


@pytest.mark.parametrize(
    ("teams", "values", "message"),
    [
        ([0, 1], {"result": ["win", "win"]}, "p0 has result 'win', p1 has result 'win'"),
        ([0, 1], {"result": ["win", "draw"]}, "contradict"),
        ([0, 1], {"result": ["loss", "loss"]}, "contradict"),
        ([0, 0, 1], {"result": ["win", "loss", None]}, "team-mates"),
        ([0, 1], {"result": ["win", "loss"], "rank": [1, 0]}, "contradict its ranks"),
        ([0, 1], {"result": ["won", "lost"]}, "must be 'win'"),
        ([0, 1], {"rank": ["first", 1]}, "must be a number"),
        ([0, 1], {"utility": [1, None]}, "none in the last info of p1"),
    ],
)
def test_contradictions_are_errors(teams, values, message):
    with pytest.raises(GameError, match=message):
        declare(teams, **values)
