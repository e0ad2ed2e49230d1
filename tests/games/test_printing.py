import json

import pytest

from toys import self_describing_games, small_runs


@pytest.mark.slow
def test_what_a_game_prints_from_c_stays_out_of_the_json():
    game = f"python:{self_describing_games.__file__}:Chatty"
    finished = small_runs.run_command(
        "check", game, "--games", 3, "--json", "--trust", env={"PYTHONUNBUFFERED": ""}
    )
    assert json.loads(finished.stdout)["games"] == 3
    assert "a move" in finished.stderr
