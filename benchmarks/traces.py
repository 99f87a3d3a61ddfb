"""Reads the trace of a workload's steps, which docs/debugging.md describes."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1] / "build/release/benchmarks/bench"
LINE = re.compile(
    r"etch: +(?P<ms>[\d.]+) ms  kernel (?P<number>\d+): (?P<text>.*) \| "
    r"(?P<products>\d+) multiply-adds, (?P<bytes>\d+) bytes, (?P<pieces>\d+) pieces in "
    r"(?P<loops>\d+) loops(?:, about (?P<shared>[\d.]+) ms)?"
)


@dataclass(frozen=True)
class Kernel:
    text: str
    ms: float
    shared_ms: float  # of a rehearsal: its time if the threads had shared the pieces
    multiply_adds: int
    outside_bytes: int
    pieces: int
    loops: int


def kernels_of(workload: str, trace: str = "1", threads: int = 0) -> list[list[Kernel]]:
    """For each kernel of a step, its lines in some steps."""
    variables = {"ETCH_TRACE": trace} | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
    command = [os.fspath(BENCH), workload, "--unchecked", "--seconds=0.5"]
    run = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=True
    )
    calls: list[list[Kernel]] = []
    for line in LINE.finditer(run.stderr):
        if line["number"] == "0":
            calls.append([])
        counts = (int(line[name]) for name in ("products", "bytes", "pieces", "loops"))
        times = float(line["ms"]), float(line["shared"] or line["ms"])
        calls[-1].append(Kernel(line["text"], *times, *counts))
    texts = [kernel.text for kernel in calls[-1]]
    alike = (call for call in calls if [kernel.text for kernel in call] == texts)
    return [list(lines) for lines in zip(*alike, strict=True)]
