"""The bots' names are kept apart from their code, so that listing them needs no JAX."""

from sparring import plugins

BOTS = {
    "random": "uniform over the legal actions",
    "scripted": "the game's own bot; on the boards it wins if it can, else blocks, else moves at random",
    "mcts:N": "tree search with N simulations, where no information is hidden",
    "search:N:POLICY": "a trained policy that searches with N simulations a move",
    "transfer:POLICY": "a trained policy in another variant of its game, where its spaces fit",
    "python:FILE:FACTORY": "your own act(observation, legal) or start(seat), or OpenSpiel's Policy or Bot",
}
TRANSFER = "transfer:"
MAX_SIMULATIONS = 100_000


def is_search_name(name: str) -> bool:
    return name.lower().startswith("search:")


def is_transfer_name(name: str) -> bool:
    return name.lower().startswith(TRANSFER)


def is_onnx_name(name: str) -> bool:
    return name.lower().endswith(".onnx")


def has_prefix(name: str) -> bool:
    """Say whether a name is read as something other than a path."""
    return is_bot_name(name) or is_search_name(name) or is_transfer_name(name)


def is_bot_name(name: str) -> bool:
    return name.startswith(plugins.PREFIX) or name.lower().partition(":")[0] in ("random", "scripted", "mcts")
