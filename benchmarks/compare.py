#!/usr/bin/env python3
"""Alternates etch with its peers, and compares each side's best round."""

import argparse
import json
import subprocess
from pathlib import Path

from chart import bar_chart
from traces import kernels_of

ROOT = Path(__file__).resolve().parents[1]
PEERS = ROOT / "benchmarks/peers"
Command = list[Path | str]


def program(name: str) -> Command:
    return [ROOT / "scripts/run-program", f"benchmarks/{name}"]


def timings(command: Command, workload: str) -> list[tuple[float, str]]:
    lines = subprocess.check_output([*command, workload], text=True).splitlines()
    return [(record["ms"], record["peer"]) for record in map(json.loads, lines)]


def share_of_limit(workload: str, ms: float, limits: list[dict[str, float]]) -> str:
    """The step's products against the peak, or its arguments and results against the bandwidth."""
    kernels = [lines[0] for lines in kernels_of(workload)]
    peak = max(each["multiply_adds_per_s"] for each in limits)
    bandwidth = max(each["bytes_per_s"] for each in limits)
    seconds, limit = max(
        (sum(k.multiply_adds for k in kernels) / peak, f"the peak of {2 * peak / 1e9:.0f} GFLOP/s"),
        (sum(k.outside_bytes for k in kernels) / bandwidth, f"{bandwidth / 1e9:.1f} GB/s"),
    )
    return f"{1e3 * seconds / ms:.0%} of {limit}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="also draw the ratios in this SVG file")
    parser.add_argument("--autocast", action="store_true", help="to bfloat16, beside PyTorch's")
    arguments = parser.parse_args()
    bench = program("bench_autocast" if arguments.autocast else "bench")
    rivals: Command = [PEERS / "run"]
    if arguments.autocast:
        modes = "--mode=autocast", "--mode=autocast_compile"
        rivals = [PEERS / "python", PEERS / "torch_peer.py", *modes]
    ratios = {}
    names = arguments.workloads or subprocess.check_output([*bench, "--list"], text=True).split()
    for workload in names:
        own: list[tuple[float, str]] = []
        peers: list[tuple[float, str]] = []
        limits = []
        for _ in range(arguments.rounds):
            own += timings(bench, workload)
            limits.append(json.loads(subprocess.check_output(program("limits"))))
            peers += timings(rivals, workload)
        (ms, _), (peer_ms, peer) = min(own), min(peers)
        ratios[workload] = peer_ms / ms
        line = f"{workload}: etch {ms:.4g} ms, {peer} {peer_ms:.4g} ms, ratio {peer_ms / ms:.2f}"
        if not arguments.autocast:
            line += "; " + share_of_limit(workload, ms, limits)
        print(line, flush=True)
    if arguments.chart:
        arguments.chart.write_text(bar_chart(ratios))


if __name__ == "__main__":
    main()
