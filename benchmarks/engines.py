"""Self-play with default settings on the stand-in for a Unity build, and in a real headless Godot.

python benchmarks/engines.py [unity] [godot] [--steps 10k] [--seeds 1 2 3]

Godot needs the program that the slow tests use.
"""

import argparse
import os
import sys

from measuring import HERE, run_folder, use_cores

import sparring

sys.path.append(str(HERE.parent / "tests"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", default=["unity", "godot"])
    parser.add_argument("--steps", default="10k")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()
    use_cores(1)
    from toys import godot_build, unity_build
    from toys.engine_runs import rank_correlation

    for engine, seed in ((engine, seed) for engine in options.engines for seed in options.seeds):
        with run_folder(None, "run") as folder:
            if engine == "godot":
                os.environ["GODOT"] = str(godot_build.godot())
            path = (godot_build if engine == "godot" else unity_build).build(folder.parent)
            run = sparring.train(
                f"{engine}:{path}", out=folder, steps=options.steps, seed=seed, progress=False
            )
            played = sparring.match(folder, folder, "random", games=1000, seed=100 + seed, trust=True)
            print(
                f"{engine}, seed {seed}: {played.score:.3f} against random in {played.games} rated games, "
                f"{len(unity_build.journal(path, 'forbidden'))} forbidden actions, "
                f"rank correlation {rank_correlation(run):.2f} over {len(run.members)} snapshots",
                flush=True,
            )


if __name__ == "__main__":
    main()
