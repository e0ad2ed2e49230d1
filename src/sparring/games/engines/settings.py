"""The `game.engine` section of an experiment."""

from typing import Literal

from sparring.settings import Count, Fraction, Positive, Settings, Whole


class EngineSettings(Settings):
    """This section says how a `unity:` or `godot:` game is run. Its parameters are in `game.args`."""

    processes: Count = 1
    """This many copies of a build run side by side, each with all its arenas. The editor is one process."""
    swap_steps: Count = 2000
    """A process holds one pairing for this many steps of its arenas together, and then until the games in
    progress have ended."""
    cut_short: Literal["unrated", "draw"] = "unrated"
    """A game that a step limit has ended is `unrated`, as in ML-Agents, or counts as a `draw`."""
    rating_share: Fraction = 0.2
    """Rating games are left out while they have had more than this share of the engine's steps. The last
    evaluation is always played, and in a build so is one in each interval."""
    restarts: Whole = 10
    """A build that fails is started again this many times. The count begins anew after 10,000 sound steps."""
    survey: Count = 200
    """Random play finds the game's behaviours and teams. It ends after this many steps with nothing new."""
    port: Whole | None = None
    """The first process dials this port, and the others the next ones. By default a build gets any free one,
    Unity's editor 5004 and Godot's 11008."""
    seed: Whole | None = None
    """This seeds the first process, and the next numbers the others. By default it is the experiment's."""
    arguments: tuple[str, ...] = ()
    """These are added to a build's command line."""
    logs: str | None = None
    """Each process's output is added to a file in this folder. By default only its end is kept, in memory."""
    graphics: bool = False
    """If this is true, a build opens its window. Cameras need that."""
    time_scale: Positive = 20.0
    """Unity's clock runs this many times as fast as the real one."""
    areas: Count = 1
    """A Unity scene with a `TrainingAreaReplicator` makes this many copies of its arena."""
    action_repeat: Count | None = None
    """In Godot, an action holds for this many physics steps. By default the scene says."""
    width: Count = 84
    """Unity's window is this many pixels wide."""
    height: Count = 84
    """Unity's window is this many pixels high."""
    quality_level: Whole = 5
    """Unity draws at this one of the project's quality levels."""
    target_frame_rate: int = -1
    """Unity draws at most this many frames a second. With -1 there is no limit."""
    capture_frame_rate: Whole = 60
    """A frame moves Unity's clock on by one part in this many of a second, times the time scale."""
