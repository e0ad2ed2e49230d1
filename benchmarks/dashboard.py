"""How fast the dashboard opens a huge run, and what an open dashboard costs a run that is training.

python benchmarks/dashboard.py open
python benchmarks/dashboard.py slowdown

The run, the server and the browser share one core. It needs Chromium on PATH.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, median
from typing import Any

import psutil
from measuring import use_cores
from playwright.sync_api import Browser, sync_playwright

_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_PAINTED = """() => new Promise((done) => {
  const check = () => document.querySelector(".heatmap svg")
    ? requestAnimationFrame(() => setTimeout(() => done(performance.now())))
    : requestAnimationFrame(check);
  check();
})"""


@contextmanager
def chromium() -> Iterator[Browser]:
    found = shutil.which("chromium")
    with sync_playwright() as driver, driver.chromium.launch(executable_path=found, args=_FLAGS) as browser:
        yield browser


@contextmanager
def command(*arguments: object) -> Iterator[subprocess.Popen[str]]:
    line = [sys.executable, "-m", "sparring", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def enlarge(small: Path, large: Path, policies: int, rows: int) -> None:
    """A copy with this many members and rows, an evaluation for each member, and games between them."""
    import numpy as np

    from sparring.runs.folder import RunFolder

    shutil.copytree(small, large)
    folder, random = RunFolder(large), np.random.default_rng(0)
    checkpoint = folder.checkpoint()
    state, update = checkpoint.state, checkpoint.state.position.steps // checkpoint.state.position.updates
    state.position.steps = state.position.budget = rows * update
    sides, every = len({member.side for member in state.members}), rows * update // policies
    state.members = [
        state.members[n % sides].model_copy(update={"number": n, "steps": n // sides * sides * every})
        for n in range(policies)
    ]
    state.pairings = [pairing for member in state.members for pairing in _games(member, sides, random)]
    if state.mixture:
        size = len(state.learners) + policies
        mean, games = random.uniform(-1, 1, (size, size)), np.full((size, size), 1000)
        table = {"mean": mean - mean.T, "games": games, "standard_error": np.full((size, size), 0.03)}
        checkpoint.tensors.update(checkpoint.named("_run", {"payoffs": table}))
    checkpoint.write(folder.checkpoint_path(state.position.steps))
    _repeat_metrics(large / "metrics.jsonl", rows, update)
    _repeat_evaluations(large / "evaluations.jsonl", policies, every)


def _games(member: Any, sides: int, random: Any) -> list[tuple[str, str, float, float, None]]:
    """As in training: the random bot, and with one population the newest member and two others."""
    older = {member.number - 1, *random.integers(member.number, size=2).tolist()} if member.number else ()
    leads = {f"random/{(member.side + 1) % sides}": member.number}
    leads |= {f"@{rival}/0": member.number - rival for rival in older if sides == 1}
    own = f"@{member.number}/{member.side}"
    return [(own, name, random.binomial(64, 1 / (1 + 0.997**lead)), 64, None) for name, lead in leads.items()]


def _repeat_metrics(file: Path, rows: int, update: int) -> None:
    originals = map(json.loads, file.read_text().splitlines())
    rests = [
        json.dumps({k: v for k, v in row.items() if k not in ("steps", "seconds")})[1:] for row in originals
    ]
    with file.open("w") as out:
        out.writelines(
            f'{{"steps":{(i + 1) * update},"seconds":{i / 10},{rests[i % len(rests)]}\n' for i in range(rows)
        )


def _repeat_evaluations(file: Path, policies: int, every: int) -> None:
    """Each learner plays 32 members, and a mixture holds a third of them all."""
    row = json.loads(file.read_text().splitlines()[-1])
    with file.open("w") as out:
        for count in range(1, policies + 1):
            support, played = range(0, count, 3), range(0, count, -(-count // 32))
            row["mixture"] = {n: [1 / len(support)] * 2 for n in support} if row["mixture"] else {}
            for learner in row["learners"].values():
                learner["opponents"] = {f"@{n}": 1 / len(played) for n in played}
            out.write(json.dumps(row | {"steps": count * every}) + "\n")


def opening(browser: Browser, run: Path) -> tuple[float, float]:
    """Milliseconds from the navigation to the painted charts, and the server's part. Nothing is cached."""
    from sparring.reporting.dashboard.server import serving

    with serving(run, "127.0.0.1", 0) as address, browser.new_page() as page:
        with page.expect_response("**/page?*") as reply:
            page.goto(address, wait_until="commit")
            painted = page.evaluate(_PAINTED)
        return painted, float(reply.value.headers["work-milliseconds"])


def measure_opening(folder: Path, policies: int, rows: int, repeats: int) -> None:
    import sparring

    sparring.configure()
    for name, experiment in (("self-play", {"game": "kuhn_poker"}), ("PSRO", "kuhn_poker")):
        small = sparring.train(experiment, out=folder / name, steps="1M", progress=False)
        enlarge(small.path, large := folder / f"{name}-large", policies, rows)
        with chromium() as browser:
            trials = [[opening(browser, run) for run in (small.path, large)] for _ in range(1 + repeats)][1:]
        (quick, quick_server), (slow, slow_server) = (
            map(median, zip(*each, strict=True)) for each in zip(*trials, strict=True)
        )
        print(
            f"{name}: {len(small.members)} policies and {len(small.metrics())} rows open in {quick:.0f} ms "
            f"(server {quick_server:.0f}); {policies:,} and {rows:,} in {slow:.0f} ms "
            f"(server {slow_server:.0f}); ratio {slow / quick:.2f}"
        )
        shutil.rmtree(large)


def window(run: Path, trainer: int, seconds: float) -> tuple[float, float]:
    """Steps a second over this long, and the share of the core that everything but the run took."""
    from sparring.reporting.readings import sample_rows

    others = [each for each in psutil.Process().children(recursive=True) if each.pid != trainer]

    def reading() -> tuple[int, float, float]:
        last = sample_rows(run / "metrics.jsonl")[-1]
        return last["steps"], last["seconds"], sum(sum(p.cpu_times()[:2]) for p in others if p.is_running())

    before = reading()
    time.sleep(seconds)
    steps, elapsed, busy = (now - then for now, then in zip(reading(), before, strict=True))
    return steps / elapsed, busy / seconds


def measure_slowdown(folder: Path, seconds: float) -> None:
    """One run, with the page closed, open, open and closed, twice over, so that a drift cancels."""
    settings = ("gate.every=250k", "evaluation.every=250k", "evaluation.bots=[random, scripted]")
    flags = [part for setting in settings for part in ("--set", setting)]
    run, results = folder / "run", {False: [], True: []}
    with (
        command("train", "connect_four_ppo", "--steps", "100M", "--out", run, *flags) as trainer,
        command("dashboard", folder, "--port", 0) as server,
        chromium() as browser,
    ):
        address = next(word for word in server.stderr.readline().split() if word.startswith("http"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(f"{address}&path=run")
        page.wait_for_selector(".heatmap svg", timeout=400_000)
        for is_open in (False, True, True, False) * 2:
            if is_open != page.url.startswith(address):
                page.goto(f"{address}&path=run" if is_open else "about:blank")
                page.wait_for_selector(".heatmap svg" if is_open else "html")
                time.sleep(1)
            results[is_open].append(window(run, trainer.pid, seconds))
    for is_open, found in results.items():
        speeds, shares = zip(*found, strict=True)
        listed = ", ".join(f"{speed:,.0f}" for speed in speeds)
        print(f"{'open' if is_open else 'closed'}: {listed} steps/s; the others took {fmean(shares):.1%}")
    closed, opened = (fmean(speed for speed, _ in results[is_open]) for is_open in (False, True))
    print(f"slowdown: {1 - opened / closed:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("open", "slowdown"))
    parser.add_argument("--policies", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=11.0, help="of each window")
    options = parser.parse_args()
    use_cores(1)
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "open":
            measure_opening(Path(folder), options.policies, options.rows, options.repeats)
        else:
            measure_slowdown(Path(folder), options.seconds)


if __name__ == "__main__":
    main()
