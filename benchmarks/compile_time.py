#!/usr/bin/env python3
"""Measures the time and peak memory of compiling etch programs with -O2.

Times are in yardsticks: what g++ takes, in the same run, on a small regex program.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/release"
YARDSTICK = """#include <bits/stdc++.h>
bool f(const std::string& s) { return std::regex_search(s, std::regex("a+")); }
"""
INCLUDES = [
    f"-I{folder}" for folder in ("include", "dsl", "kernels", "examples", BUILD / "examples")
]
LIMITS = ["-fconstexpr-ops-limit=1000000000", "-fconstexpr-loop-limit=1000000"]
GXX = ["g++", *LIMITS]
NVCC = ["nvcc", "-x", "cu", "-arch=sm_90", "--expt-relaxed-constexpr"]
NVCC += [f"-Xcompiler={limit}" for limit in LIMITS]
PROGRAMS = {
    "fashion_mnist": [*GXX, "examples/fashion_mnist/main.cpp"],
    "resnet50": [*GXX, "benchmarks/compile/resnet50.cpp"],
    "resnet50_twice_as_deep": [*GXX, "benchmarks/compile/resnet50.cpp", "-DDEPTH=2"],
    "lstm": [*GXX, "benchmarks/compile/lstm.cpp"],
    "lstm_ten_times_as_long": [*GXX, "benchmarks/compile/lstm.cpp", "-DSTEPS=1000"],
}
if shutil.which("nvcc"):
    PROGRAMS["fashion_mnist_nvcc"] = [*NVCC, "examples/fashion_mnist/main.cpp"]


def cost(command: list[str], folder: str) -> tuple[float, float]:
    """Seconds, and the gigabytes of the largest process."""
    command = [*command, "-std=c++20", "-O2", "-c", "-o", f"{folder}/program.o"]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status != 0:
        sys.exit(f"compile_time: {' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help=", ".join(PROGRAMS))
    parser.add_argument("--rounds", type=int, default=3, help="the fastest one counts")
    arguments = parser.parse_args()
    if unknown := set(arguments.programs) - set(PROGRAMS):
        parser.error(f"there is no program {unknown.pop()}")
    os.chdir(ROOT)
    subprocess.run(["scripts/build", "example_common"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        yardstick = Path(folder) / "yardstick.cpp"
        yardstick.write_text(YARDSTICK)
        for name in arguments.programs or PROGRAMS:
            rounds = [
                (cost(["g++", str(yardstick)], folder), cost(PROGRAMS[name] + INCLUDES, folder))
                for _ in range(arguments.rounds)
            ]
            (unit, _), (own, memory) = (min(costs) for costs in zip(*rounds, strict=True))
            print(
                f"{name}: {own / unit:.2f} yardsticks ({own:.1f} s / {unit:.1f} s), {memory:.2f} GB"
            )


if __name__ == "__main__":
    main()
