#!/usr/bin/env python3
"""Times g++ -O2 on source files, in yardsticks: the time that it takes on a small regex program."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
YARDSTICK = """#include <bits/stdc++.h>
bool f(const std::string& s) { return std::regex_search(s, std::regex("a+")); }
"""
ETCH_FLAGS = [
    "-fconstexpr-ops-limit=200000000",
    *(f"-I{ROOT / layer}" for layer in ("include", "dsl", "kernels")),
]


def seconds(source: Path, flags: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(
        ["g++", "-std=c++20", "-O2", "-c", *flags, source, "-o", "/dev/null"], check=True
    )
    return time.perf_counter() - start


def main() -> None:
    examples = [ROOT / "examples/fashion_mnist/main.cpp", ROOT / "examples/quickstart.cpp"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, default=examples)
    with tempfile.TemporaryDirectory() as folder:
        yardstick = Path(folder) / "yardstick.cpp"
        yardstick.write_text(YARDSTICK)
        for source in parser.parse_args().sources:
            rounds = [(seconds(yardstick, []), seconds(source, ETCH_FLAGS)) for _ in range(3)]
            unit, own = (min(times) for times in zip(*rounds, strict=True))
            print(
                f"{source.name}: {own:.1f} s, yardstick {unit:.1f} s, {own / unit:.2f} yardsticks"
            )


if __name__ == "__main__":
    main()
