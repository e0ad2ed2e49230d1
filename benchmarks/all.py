"""Every benchmark whose figures are in the docs, one after another. It takes several hours.

python benchmarks/all.py [TOPIC ...]

Run it on an idle machine with two cores. `clusters` and `unity` need root, for their network namespaces.
"""

import argparse
import subprocess
import sys

from measuring import HERE

SOLVED = "../shared/reference/connect_four_solved.csv"
CARDS = "python:../shared/faults/thorns.py:Thorns"
TOPICS = {
    "speed": ["speed.py", "speed.py --cores 2", "physics_speed.py", "hosted.py", "startup.py"],
    "updates": ["updates.py", "convolutions.py"],
    "peer": ["peer.py"],
    "devices": ["devices.py"],
    "gpu": ["gpu.py"],
    "unity": ["ml_agents.py"],
    "engines": ["engines.py", "engine_kills.py"],
    "memory": ["memory.py", "long_run_memory.py --snapshot-every 16384"],
    "strength": [
        "strength.py",
        *(f"physics_strength.py {game}" for game in ("tennis", "soccer", "strikers_vs_goalie")),
        "stratego.py",
    ],
    "search": [f"search_connect_four.py --solved {SOLVED}", "search_peers.py", "search_speed.py simulation"],
    "mcts": ["search_speed.py mcts"],
    "boards": [f"search_games.py {game}" for game in ("tic_tac_toe", "mancala", "othello --games 24")],
    "ratings": [
        f"ratings.py places {CARDS}",
        "ratings.py coverage tic_tac_toe scripted random",
        "ratings.py coverage leduc_poker trained random --algorithm ppo --steps 2M",
        *(
            f"ratings.py savings leduc_poker {pair} --steps 2M --games 60000"
            for pair in (
                "trained random",
                "trained random --algorithm ppo",
                "trained trained@10 --algorithm ppo",
            )
        ),
        f"ratings.py savings {CARDS} trained random --games 6000",
        f"ratings.py rate {CARDS}",
    ],
    "imitation": ["imitation.py"],
    "levels": [
        *(f"levels.py {preset}" for preset in ("connect_four", "connect_four_ppo")),
        "levels.py python:../shared/faults/thorns.py:Thorns --scores 0.45,0.475 --games 2000",
    ],
    "controls": ["controls.py sensors", "controls.py sac", "controls.py poca"],
    "budget": ["budget.py"],
    "equilibrium": ["equilibrium.py", "equilibrium_peers.py", "stratego_magnet.py"],
    "barrage": ["barrage.py"],
    "methods": ["methods.py"],
    "psro": [
        *(f"exploitability.py kuhn_{preset}" for preset in ("poker", "nfsp")),
        *(f"exploitability.py leduc_{preset}" for preset in ("poker", "mmd", "nfsp")),
        "nash_conv.py",
        "solve.py",
        "psro_speed.py",
        "schemes.py matrix",
        "schemes.py leduc",
    ],
    "clusters": ["executors.py", "scaling.py", "kills.py", "coordinator.py"],
    "communication": ["comms.py", "defences.py", "comms_baseline.py"],
    "prediction": ["prediction.py", "prediction_table.py"],
    "dashboard": ["dashboard.py open", "dashboard.py slowdown"],
    "diagnoses": ["cycling.py naive", "cycling.py presets"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"By default all: {', '.join(TOPICS)}.")
    topics = parser.parse_args().topics or TOPICS
    if unknown := set(topics) - set(TOPICS):
        parser.error(f"there is no topic {unknown.pop()}")
    failed = []
    for command in (command for topic in topics for command in TOPICS[topic]):
        print(f"\n## {command}", flush=True)
        script, *arguments = command.split()
        if subprocess.run([sys.executable, HERE / script, *arguments]).returncode:
            failed.append(command)
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
