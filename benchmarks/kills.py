"""Pipeline PSRO on a two-node Ray cluster, harmed 20 times at seeded random moments, and then audited.

python benchmarks/kills.py [--seed 0]
"""

import argparse
import random
import time

from clustered import place
from measuring import run_folder

from toys.small_runs import UPDATE, flags
from toys.worker_failures import Saboteur, audit, survivors

HARMS = {
    "kill learner": 4,
    "kill evaluator": 4,
    "freeze learner": 4,
    "freeze evaluator": 4,
    "node": 2,
    "coordinator": 1,  # And once more at the end.
}
SETTINGS = {
    "scheme": {"kind": "pipeline", "workers": 2, "payoffs": "sampled", "games": 64},
    "gate": {"every": 100 * UPDATE},
    "checkpoint.seconds": 1,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    harms = random.Random(seed).sample(list(HARMS), sum(HARMS.values()), counts=HARMS.values())
    with place("ray", 2, 1) as where, run_folder(None, "kills") as folder:
        saboteur = Saboteur(where.start, folder, [*where.flags, "--silence", 5], seed, where.cluster)
        began = time.monotonic()
        saboteur.train("leduc_poker", "--steps", "1G", *flags(SETTINGS))
        for harm in harms:
            saboteur.harm(harm)
            print(f"{time.monotonic() - began:4.0f} s: {harm}", flush=True)
        audit(run := saboteur.finish())
        print(
            f"finished after {len(harms) + 1} harms, with {len(run.members)} members and a full table; "
            f"nothing lost or counted twice; {len(survivors(saboteur.former_workers))} workers left running"
        )


if __name__ == "__main__":
    main()
