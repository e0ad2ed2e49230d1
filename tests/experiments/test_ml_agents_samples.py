"""Configuration files that others have published, which are kept outside the repository."""

import pytest

import sparring

from toys import shared_files
from toys.unity_files import silent_keys

pytestmark = pytest.mark.slow

SAMPLES = shared_files.SHARED / "samples" / "ml-agents"
TRANSLATED = [
    ("behaviors_poca_dodgeball_lstm", "soccer", None, 100_000_000),
    ("behaviors_poca_soccer_elo_curriculum", "soccer", None, 25_000_000),
    ("behaviors_poca_soccertwos", "soccer", None, 25_000_000),
    ("behaviors_poca_strikers_vs_goalie", "strikers_vs_goalie", None, 45_000_000),
    ("behaviors_ppo_volleyball", "tennis", None, 60_000_000),
    ("behaviors_sac_tennis", "connect_four", None, 40_000_000),
    ("flat_ghost_tablefootball_2019", "tennis", None, 10_000_000),
    ("flat_selfplay_tablefootball_2020", "tennis", None, 100_000_000),
    ("flat_selfplay_unity_trainer_config", "tennis", "Tennis", 50_000_000),
    ("flat_selfplay_unity_trainer_config", "tennis", "Pyramids", 5_000_000),
    ("flat_selfplay_unity_trainer_config", "strikers_vs_goalie", None, 75_000_000),
    ("transitional_ppo_tennis", "tennis", None, 100_000_000),
]
REFUSED_FOR_TENNIS = {
    "behaviors_poca_strikers_vs_goalie": "--behavior NAME. With self-play: Goalie, Striker",
    "flat_selfplay_unity_trainer_config": "With self-play: Tennis, Goalie, Striker, SoccerTwos",
}


@pytest.fixture(autouse=True)
def _samples_are_there():
    shared_files.require(SAMPLES)


def test_no_sample_is_left_out():
    assert {file.stem for file in SAMPLES.glob("*.yaml")} == {name for name, *_ in TRANSLATED}


@pytest.mark.parametrize(("name", "game", "behavior", "steps"), TRANSLATED)
def test_a_sample_is_translated_and_no_key_is_dropped(name, game, behavior, steps):
    assert sparring.check(SAMPLES / f"{name}.yaml", game=game, behavior=behavior)["steps"] == steps
    assert silent_keys(SAMPLES / f"{name}.yaml", game, behavior) == []


@pytest.mark.parametrize("name", sorted({name for name, *_ in TRANSLATED}))
def test_for_tennis_a_sample_is_translated_or_refused_with_its_reason(name):
    if name in REFUSED_FOR_TENNIS:
        with pytest.raises(sparring.InputError, match=REFUSED_FOR_TENNIS[name]):
            sparring.check(SAMPLES / f"{name}.yaml", game="tennis")
    else:
        assert sparring.check(SAMPLES / f"{name}.yaml", game="tennis")["notes"]


def test_a_sample_trains_against_its_ghosts_and_its_notes_are_logged(tmp_path, caplog):
    file, update = SAMPLES / "flat_ghost_tablefootball_2019.yaml", 158 * 128
    flags = {"steps": 2 * update, "overrides": {"evaluation.games": 0}, "progress": False}
    run = sparring.train(file, game="tennis", out=tmp_path / "run", **flags)
    assert [member.steps for member in run.members] == [0, update, 2 * update]
    assert run.status().elo != 1200, "only games against a snapshot move it"
    assert "no effect: default.summary_freq (line 17)" in caplog.text
