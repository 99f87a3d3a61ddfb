#!/usr/bin/env python3
"""Alternates etch with its peers, and compares each side's best round."""

import argparse
import json
import subprocess
from pathlib import Path

from chart import bar_chart

ROOT = Path(__file__).resolve().parents[1]


def all_workloads() -> list[str]:
    return subprocess.check_output([ROOT / "scripts/bench", "--list"], text=True).split()


def timings(program: Path, workload: str) -> list[tuple[float, str]]:
    lines = subprocess.check_output([program, workload], text=True).splitlines()
    return [(record["ms"], record["peer"]) for record in map(json.loads, lines)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="also draw the ratios in this SVG file")
    arguments = parser.parse_args()
    ratios = {}
    for workload in arguments.workloads or all_workloads():
        own: list[tuple[float, str]] = []
        peers: list[tuple[float, str]] = []
        for _ in range(arguments.rounds):
            own += timings(ROOT / "scripts/bench", workload)
            peers += timings(ROOT / "benchmarks/peers/run", workload)
        (ms, _), (peer_ms, peer) = min(own), min(peers)
        ratios[workload] = peer_ms / ms
        print(
            f"{workload}: etch {ms:.4g} ms, {peer} {peer_ms:.4g} ms, ratio {peer_ms / ms:.2f}",
            flush=True,
        )
    if arguments.chart:
        arguments.chart.write_text(bar_chart(ratios))


if __name__ == "__main__":
    main()
