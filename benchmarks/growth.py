#!/usr/bin/env python3
"""Measures memory, and how a step's time follows the batch, the threads, the ranks and other load.

Each ratio is of the best times in some alternating rounds.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CORES = len(os.sched_getaffinity(0))
Record = dict[str, float]


def bench(workload: str, *options: str, threads: int = CORES) -> Record:
    program = "bench_mpi" if "--ranks" in options else "bench"
    launch = [os.fspath(ROOT / "scripts/launch"), "2"] if "--ranks" in options else []
    command = [
        *launch,
        os.fspath(ROOT / "build/release/benchmarks" / program),
        workload,
        "--memory",
    ]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    record: Record = json.loads(subprocess.check_output([*command, *options], env=environment))
    return record


@contextmanager
def busy_cores() -> Iterator[None]:
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(CORES)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def crowded(workload: str) -> Record:
    with busy_cores():
        return bench(workload)


def best(rounds: int, *runs: Callable[[], Record]) -> list[Record]:
    table = [[run() for run in runs] for _ in range(rounds)]
    return [min(column, key=lambda record: record["ms"]) for column in zip(*table, strict=True)]


def report_growth(name: str, rounds: int) -> None:
    plain, large, single, shared = best(
        rounds,
        lambda: bench(name),
        lambda: bench(name, "--scale", "10"),
        lambda: bench(name, threads=1),
        lambda: crowded(name),
    )
    print(
        f"{name}: ten times the batch takes {large['ms'] / plain['ms']:.1f} times the time and",
        f"{large['arena_mb'] / plain['arena_mb']:.1f} times the arena;",
        f"{CORES} threads are {single['ms'] / plain['ms']:.2f} times as fast as one;",
        f"a rival on each core makes it {shared['ms'] / plain['ms']:.1f} times as slow",
        flush=True,
    )


def report_ranks(name: str, rounds: int) -> None:
    alone, pair = best(
        rounds, lambda: bench(name, threads=1), lambda: bench(name, "--ranks", "2", threads=1)
    )
    print(
        f"{name}: one thread takes {alone['ms']:.0f} ms, and two ranks of one {pair['ms']:.0f} ms",
        f"for twice the images: {2 * alone['ms'] / pair['ms']:.2f} times as many per second",
    )


def report_memory(name: str) -> None:
    peers = ROOT / "benchmarks/peers"
    command = [
        os.fspath(peers / "python"),
        os.fspath(peers / "torch_peer.py"),
        name,
        "--mode=eager",
    ]
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status != 0:
        sys.exit("growth: PyTorch failed")
    own, peer = bench(name)["peak_mb"], usage.ru_maxrss * 1024 / 1e6
    print(f"{name}: peak memory {own:.0f} MB, PyTorch {peer:.0f} MB, ratio {own / peer:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", default=["cnn_train", "unet_train", "resnet18_train"]
    )
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    subprocess.run([ROOT / "scripts/setup", "mpi"], check=True)
    subprocess.run([ROOT / "scripts/build", "-DETCH_MPI=ON", "bench", "bench_mpi"], check=True)
    for name in arguments.workloads:
        report_growth(name, arguments.rounds)
    report_ranks("resnet18_train", arguments.rounds)
    report_memory("resnet18_train")


if __name__ == "__main__":
    main()
