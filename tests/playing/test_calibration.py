from sparring.playing import calibration

from toys.hosted_games import Pile, host


def test_a_hosted_game_is_played_once_for_all_that_is_asked_about_it():
    seeds = []

    class Counted(Pile):
        def reset(self, seed):
            seeds.append(seed)
            return super().reset(seed)

    game = host(Counted)
    length, played = calibration.mean_length(game), len(seeds)
    assert 2 < length < 9  # A pile of 4 to 9 loses one or two at each step.
    assert calibration.utility_unit(game) == 1
    assert calibration.utilities_are_returns(game)
    assert len(seeds) == played

    assert calibration.mean_length(host(Counted)) == length
    assert len(seeds) == 2 * played
