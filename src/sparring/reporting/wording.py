"""Numbers and names as people read them."""

import re
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence


def amount(number: float) -> str:
    """Write 1234567 as 1.23M."""
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= 0.9995 * size:
            return f"{number / size:.3g}{unit}"
    return f"{number:.0f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def command_line(words: Sequence[str]) -> str:
    """Quote a command for this system's shell."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def first_few(items: Sequence[str], most: int = 10) -> list[str]:
    """Keep the first few sentences of a long list, and end with one that counts the rest."""
    rest = len(items) - most
    return [*items[:most], f"The list goes on for {rest:,} more."] if rest > 0 else list(items)


def sentences(*parts: str) -> str:
    """Join those of these sentences that are not empty."""
    return " ".join(filter(None, parts))


def exploitability(value: float) -> str:
    """Give four decimals, or two digits of a figure that is smaller than those would show."""
    return f"{value:.2g}" if 1e-9 < value < 1e-3 else f"{abs(value):.4f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}" if minutes >= 60 else f"{minutes}:{rest:02d}"


def short_name(name: str) -> str:
    """Return a reference to code or to a policy, without its folders. A search keeps its simulations."""
    return re.sub(r"^((?:search:\w+:)?(?:python:)?).*[/\\]", r"\1", name)


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Shorten each of these names, unless it would then be taken for another."""
    short = {name: short_name(name) for name in names}
    uses = Counter(short.values())
    return {name: each if uses[each] == 1 else name for name, each in short.items()}


def searching(simulations: int | None) -> str:
    """Return what follows a rating, to say how far its player searched. None is for one that never does."""
    return "" if simulations is None else f" with {counted(simulations, 'simulation')}"


def rating(value: float, low: float, high: float, simulations: int | None = None) -> str:
    return f"{round(value)} ± {(high - low) / 2:.0f}{searching(simulations)}"


def with_interval(value: float, interval: tuple[float, float]) -> str:
    return f"{value:.3f} (95%: {interval[0]:.3f} to {interval[1]:.3f})"


def doubt(low: float, high: float) -> str:
    """Return the words that a rating with this interval needs beside it, so as not to pass for progress."""
    return "" if low > 0 else "not clearly above random" if high >= 0 else "below random"


def scores(by_opponent: Mapping[str, float]) -> str:
    return ", ".join(f"{short} {by_opponent[name]:.2f}" for name, short in short_names(by_opponent).items())


def ordinal(number: int) -> str:
    endings = {} if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def places(shares: Sequence[float]) -> str:
    return ", ".join(f"{ordinal(place)} {share:.1%}" for place, share in enumerate(shares, 1))


def scoring(measure: str, stake: float | None, teams: int) -> str:
    """Return a sentence that says what a score counts."""
    if measure == "baselines":
        return (
            "The sides are paid on different scales, so a score compares each with random play on that side."
        )
    if measure == "amounts" and (stake != 1 or teams > 2):
        return f"A score goes by the amounts: 0.5 is breaking even, and 1 is {stake:.3g} a game above that."
    if teams > 2:
        return "A score is the share of the other teams that finished behind, with a tie as a half."
    return "A score is 1 for a win, 0.5 for a draw and 0 for a loss."


def value(utility: float, proven: bool) -> str:
    return f"a {'proven ' * proven}value of {round(utility, 2) + 0:+.2f}"


def skill(mu: float, sigma: float) -> str:
    return f"{mu:.1f} ± {sigma:.1f}"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table, with each column as wide as its widest cell."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
