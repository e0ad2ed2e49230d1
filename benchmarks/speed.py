"""Training speed on Connect Four, against the machine's matrix-product limit and against RLlib.

python benchmarks/speed.py [--cores 2]
"""

import argparse
import tempfile

from measuring import HERE, OPERATIONS_PER_STEP, matrix_product_rate, rllib_rate, use_cores

import sparring


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--steps", default="10M")
    parser.add_argument(
        "--envs", type=int, nargs="*", default=[128, 256, 512], help="for RLlib; none skips it"
    )
    options = parser.parse_args()
    use_cores(options.cores)
    before = matrix_product_rate()
    with tempfile.TemporaryDirectory() as folder:
        run = sparring.train(HERE / "connect_four.yaml", out=folder, steps=options.steps, progress=False)
        ours, population = run.status().steps_per_second, len(run.members)
    rate = max(before, matrix_product_rate())
    print(f"Sparring on {options.cores} core(s): {ours:,.0f} steps/s, ending with {population} snapshots")
    print(
        f"matrix products: {rate / 1e9:.1f} GFLOP/s; share of it {ours * OPERATIONS_PER_STEP / rate:.1%}",
        flush=True,
    )
    if options.envs:
        print(f"times RLlib's best: {ours / rllib_rate(options.envs):.1f}")


if __name__ == "__main__":
    sparring.configure()
    main()
