#!/usr/bin/env python3
"""Measures what run-time sizes, longer sequences and checkpoints cost.

Each ratio is the median over some pairs of runs, one straight after the other.
"""

import argparse
import json
import statistics
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LSTMS = ["lstm_train", "lstm_train_single", "lstm_infer", "lstm_infer_single"]
PAIRS = {
    "infer_run_time": "infer_static",
    "infer_changing": "infer_static",
    "train_run_time": "train_static",
    **{f"{name}_1000": f"{name}_100" for name in LSTMS},
    "blocks_recomputed": "blocks_kept",
}


def measure(variant: str) -> dict[str, float]:
    program = ROOT / "build/release/benchmarks/variants"
    record: dict[str, float] = json.loads(subprocess.check_output([program, variant, "--memory"]))
    return record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="*", metavar="VARIANT", help=", ".join(PAIRS))
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.variants) - set(PAIRS):
        parser.error(f"there is no variant {unknown.pop()}")
    subprocess.run([ROOT / "scripts/build", "variants"], check=True)
    for variant in arguments.variants or PAIRS:
        rounds = [(measure(variant), measure(PAIRS[variant])) for _ in range(arguments.rounds)]
        ratio = statistics.median(own["ms"] / base["ms"] for own, base in rounds)
        own, base = rounds[0]
        print(
            f"{variant} over {PAIRS[variant]}: {ratio:.2f} times the time;",
            f"an arena of {own['arena_mb']} MB against {base['arena_mb']} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
