import pytest

from sparring.durations import parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("10min", 600),
        ("10m", 600),
        (" 2 Minutes ", 120),
        ("1.5h", 5400),
        ("1h30m", 5400),
        ("1 hour 30 min", 5400),
        ("1:30:05", 5405),
        ("2d", 172_800),
    ],
)
def test_a_time_is_read_as_people_type_it(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        *(
            (text, "with its unit")
            for text in ("600", 600, "10:00", "", "-5s", "10ms", "1h30", "inf s", None)
        ),
        ("10M", "number of steps"),
        ("500k", "number of steps"),
        ("0min", "above 0"),
    ],
)
def test_what_could_mean_something_else_is_refused(text, problem):
    with pytest.raises(ValueError, match=problem):
        parse_duration(text)
