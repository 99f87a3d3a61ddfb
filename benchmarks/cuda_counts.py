#!/usr/bin/env python3
"""Counts the work of a step on CUDA, under the emulator that ETCH_CUDA_LAUNCHER names.

It prints a row of a table for each workload. These are counts, and say nothing of time.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cuda_programs import PRECISIONS, bench_command, program_of

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("ETCH_BUILD", ROOT / "build/release"))
STEPS = 2  # the second is the first replay
LARGE_BYTES = 256 << 10  # that a kernel moves in a launch, on average
SECTOR_BYTES = 32

# The emulator would take too long over these workloads' own batches.
SAMPLES = {
    "attention_forward": 2,
    "attention_train": 2,
    "gpt2_train": 1,
    "minilm_32x64": 4,
    "minilm_q8_32x64": 4,
    "mobilenet_train": 8,
    "resnet18_train": 4,
    "resnet50_train": 1,
    "unet_train": 2,
    **{f"{job}_{w}": 2 for job in ("decode", "prompt") for w in ("f32", "16", "q8", "q4")},
}

Record = dict[str, Any]


def sector_ratio(kernel: Record) -> float:
    """The sectors that it touches, over those that its bytes would fill."""
    touched = kernel["sectors_loaded"] + kernel["sectors_stored"]
    return float(touched * SECTOR_BYTES / moved_bytes(kernel))


def moved_bytes(kernel: Record) -> int:
    return int(kernel["bytes_loaded"] + kernel["bytes_stored"])


@dataclass
class Counts:
    work: list[Record]
    graphs: list[Record]

    @staticmethod
    def of(command: list[str]) -> "Counts":
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "counts.json"
            variables = os.environ | {"CUDASIM_STATS_JSON": str(file)}
            run = [str(BUILD / "with-gpu"), *command]
            subprocess.run(run, env=variables, check=True, stdout=subprocess.DEVNULL)
            if not file.exists():
                sys.exit("cuda_counts: only the emulator counts; hide the GPU from this process")
            return Counts(**json.loads(file.read_text()))

    @property
    def kernels(self) -> list[Record]:
        """etch's own, and not the libraries' calls."""
        return [each for each in self.work if each["instructions"] > 0]

    @property
    def large_kernels(self) -> list[Record]:
        return [k for k in self.kernels if moved_bytes(k) >= LARGE_BYTES * k["launches"]]

    @property
    def graph(self) -> Record:
        return max(self.graphs, key=lambda graph: graph["nodes"])

    @property
    def worst_ratio(self) -> float:
        return max(map(sector_ratio, self.large_kernels), default=0.0)

    @property
    def most_doubles(self) -> float:
        """Instructions in double precision for each 4 bytes that a large kernel moves."""
        shares = (4 * k["fp64_instructions"] / moved_bytes(k) for k in self.large_kernels)
        return float(max(shares, default=0.0))

    def each_step(self, column: str) -> float:
        return float(sum(kernel[column] for kernel in self.kernels) / STEPS)


def count_workload(name: str, precision: str = "float") -> Counts:
    samples = [f"--samples={SAMPLES[name]}"] if name in SAMPLES else []
    return Counts.of([*bench_command(BUILD, name, precision), f"--steps={STEPS}", *samples])


def print_kernels(counts: Counts) -> None:
    for kernel in sorted(counts.large_kernels, key=sector_ratio, reverse=True):
        print(
            f"    {sector_ratio(kernel):.2f} {moved_bytes(kernel) / STEPS / 1e6:7.1f} MB"
            f" {kernel['instructions'] / STEPS / 1e6:7.1f} M  {kernel['name']}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", metavar="WORKLOAD")
    parser.add_argument("--precision", choices=PRECISIONS, default="float")
    parser.add_argument("--kernels", action="store_true", help="also list each large kernel")
    arguments = parser.parse_args()
    programs = {program_of(name, arguments.precision) for name in arguments.workloads}
    subprocess.run([ROOT / "scripts/build", "-DETCH_CUDA=ON", *programs, "has_gpu"], check=True)
    print("| workload | nodes | chain | instructions | 64-bit divisions | sectors | doubles |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.workloads:
        counts = count_workload(name, arguments.precision)
        batch = f", {SAMPLES[name]} samples" if name in SAMPLES else ""
        print(
            f"| `{name}`{batch} | {counts.graph['nodes']} | {counts.graph['longest_chain']}"
            f" | {counts.each_step('instructions') / 1e6:,.0f} M"
            f" | {counts.each_step('divisions_64'):,.0f} | {counts.worst_ratio:.2f}"
            f" | {counts.most_doubles:.3f} |",
            flush=True,
        )
        if arguments.kernels:
            print_kernels(counts)


if __name__ == "__main__":
    main()
