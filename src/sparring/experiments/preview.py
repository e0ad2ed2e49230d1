"""What can be known of an experiment without importing the code that its file names."""

from typing import Any

from sparring.errors import blaming
from sparring.experiments.anchoring import anchored
from sparring.experiments.loading import is_prediction, located
from sparring.experiments.sources import Origin
from sparring.experiments.trust import named_code, require_no_stored_code
from sparring.experiments.validation import validate
from sparring.prediction.settings import Prediction
from sparring.runs.policies import read_policy
from sparring.training.config.experiment import Experiment


def without_code(origin: Origin) -> dict[str, Any] | None:
    """Return the settings with the further key `code`, or None if the file names no code."""
    if is_prediction(origin.document):
        prediction = validate(Prediction, origin.document)
        if not (code := named_code(prediction.code(), origin)):
            return None
        settings = prediction.anchored(origin.folder).model_dump(mode="json")
    else:
        experiment = validate(Experiment, origin.document)
        with located(origin):
            code = []
            for name, key, _ in experiment.references().values():
                with blaming(key):
                    code += named_code([name], origin)
            if not code:
                return None
            require_no_stored_code(code, origin)
            settings = _as_far_as_known(experiment, origin).model_dump(mode="json")
    return settings | {"code": [each._asdict() for each in dict.fromkeys(code)]}


def _as_far_as_known(experiment: Experiment, origin: Origin) -> Experiment:
    """Decide the defaults, which depend on the game alone, unless the game is the file's code."""
    from sparring.training.config.defaults import as_known_untimed, resolved
    from sparring.training.config.setup import networks_among, read_imported
    from sparring.training.config.stages import for_training

    game_is_code = named_code([experiment.game.name], origin)
    experiment = anchored(experiment, origin)
    if game_is_code:
        return experiment
    outside = networks_among(read_imported(experiment, read_policy))
    with blaming("game"):
        game = for_training(experiment.game)
    return as_known_untimed(resolved(experiment, game, outside)[0], experiment)
