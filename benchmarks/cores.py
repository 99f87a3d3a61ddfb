#!/usr/bin/env python3
"""Estimates how much faster than on one thread a step would be on many, without those cores.

Each kernel cuts its work for that many threads. One thread runs and times the pieces, and each goes
to the thread that would have been free first. The first figure counts only how evenly that spreads
a kernel. The second also counts the work that smaller pieces add, and a time for each shared loop.
Neither knows of the memory's bandwidth, or of what passes between the cores' caches.
"""

import argparse
import subprocess
from collections import Counter
from pathlib import Path

from traces import Kernel, kernels_of

ROOT = Path(__file__).resolve().parents[1]
LOOP_MS = 0.002  # assumed, to start a shared loop and to wait for its end
NETWORKS = "cnn unet resnet18 penalty mobilenet convnext diffusion mlp transformer"
WORKLOADS = [*(f"{name}_train" for name in NETWORKS.split()), "resnet18_infer"]


def fastest(rounds: list[list[list[Kernel]]]) -> list[Kernel]:
    return [
        min((line for lines in kernel for line in lines), key=lambda line: line.shared_ms)
        for kernel in zip(*rounds, strict=True)
    ]


def report(workload: str, threads: int, rounds: int, listed: int) -> None:
    runs = [
        (kernels_of(workload, "1", 1), kernels_of(workload, "pieces", threads))
        for _ in range(rounds)
    ]
    alone, shared = (fastest(list(side)) for side in zip(*runs, strict=True))
    total = sum(kernel.ms for kernel in alone)
    spread = sum(
        one.ms * many.shared_ms / many.ms
        for one, many in zip(alone, shared, strict=True)
        if many.ms
    )
    times = [kernel.shared_ms + LOOP_MS * kernel.loops for kernel in shared]
    print(
        f"{workload}: on {threads} threads, an estimated {total / spread:.1f} times as fast by its",
        f"pieces, and {total / sum(times):.1f} with their overheads",
        flush=True,
    )
    lost: Counter[str] = Counter()
    for one, many, ms in zip(alone, shared, times, strict=True):
        lost[f"{many.pieces} pieces: {many.text}"] += round(1e6 * (ms - one.ms / threads))
    for text, nanoseconds in lost.most_common(listed):
        print(f"  {nanoseconds / 1e6 / sum(times):5.1%} lost in {text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--threads", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--list", type=int, default=0, help="this many kernels that lose the most")
    arguments = parser.parse_args()
    subprocess.run([ROOT / "scripts/build", "bench"], check=True)
    for workload in arguments.workloads:
        report(workload, arguments.threads, arguments.rounds, arguments.list)


if __name__ == "__main__":
    main()
