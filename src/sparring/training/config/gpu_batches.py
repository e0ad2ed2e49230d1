"""A GPU takes a large batch in the time of a small one, so the sizes that are left open are larger there."""

from sparring.compiling import GPU_BATCHES
from sparring.games.catalog import Game, is_compiled
from sparring.policies.files import StoredPolicy
from sparring.policies.tables import TableLayout
from sparring.training.config.defaults import resolved
from sparring.training.config.experiment import Experiment

_SIZES = {"games", "minibatch", "capacity"}
_LEAST_UPDATES = 300
"""A run of the usual length has about so many."""


def resolved_for_gpu(
    asked: Experiment, game: Game, outside: dict[str, StoredPolicy]
) -> tuple[Experiment, TableLayout | None]:
    """Resolve an experiment with more games. The minibatch grows too, so an update has as many of those."""
    usual, layout = resolved(asked, game, outside)
    # A response of PSRO has its own length, which would hold too few updates.
    if not usual.plays or not is_compiled(game) or usual.scheme.responds:
        return usual, layout
    if (section := getattr(asked, usual.section)).model_fields_set & _SIZES:
        return usual, layout
    growth, steps, sized = GPU_BATCHES, int(usual.steps), usual.playing
    if asked.steps == "auto" and not any(stage.steps for stage in asked.stages):
        steps *= growth
    else:
        while growth > 1 and steps < _LEAST_UPDATES * growth * sized.steps_per_update:
            growth //= 2
    keys = {"games", "minibatch"} & type(section).model_fields.keys()
    larger = section.replace(**{key: growth * getattr(sized, key) for key in keys})
    return resolved(asked.replace(steps=steps, **{usual.section: larger}), game, outside)
