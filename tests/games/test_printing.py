import json

import pytest

from toys import small, statements


@pytest.mark.slow
def test_what_a_game_prints_from_c_stays_out_of_the_json():
    game = f"python:{statements.__file__}:Chatty"
    finished = small.run_command(
        "check", game, "--games", 3, "--json", "--trust", env={"PYTHONUNBUFFERED": ""}
    )
    assert json.loads(finished.stdout)["games"] == 3
    assert "a move" in finished.stderr
