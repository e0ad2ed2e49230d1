"""An engine's rating games take its processes away from training, so they get a share of its steps."""

from collections.abc import Hashable

from sparring.runs.records import Position
from sparring.training.config.setup import Setup


class Allowance:
    """The allowance says whether a policy may play its rating games now. In any other game it always may."""

    def __init__(self, setup: Setup, position: Position) -> None:
        # A PSRO scheme's answer is rated by its members, so none of them can be left out.
        self._game = None if setup.experiment.scheme.responds else setup.engine
        self._position, self._every = position, int(setup.experiment.evaluation.every)
        self._intervals: dict[Hashable, int] = {}

    def permits(self, line: Hashable, steps: int) -> bool:
        """Answer for the weights that a line of policies had at these steps.

        Beyond the share, the run's last weights still play, and in a build one of a line in each interval.
        """
        if self._game is None:
            return True
        spent, launch, interval = self._game.steps, self._game.launch, steps // self._every
        is_due = not launch.is_editor and self._intervals.get(line) != interval
        is_owed = steps == self._position.steps and (is_due or steps >= self._position.budget)
        if permitted := is_owed or spent["evaluation"] <= launch.settings.rating_share * spent.total():
            self._intervals[line] = interval
        return permitted
