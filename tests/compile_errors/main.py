"""Compiles each mistake, and checks that it gives one short error that says what it should."""

import argparse
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from support.toolchain import ROOT, Toolchain, cores

from .mistakes import MISTAKES, Mistake

MAX_LINES = 20
NVCC_FLAGS = ["-x", "cu", "--expt-relaxed-constexpr", "--forward-unknown-to-host-compiler"]


def with_compiler(toolchain: Toolchain, compiler: str) -> Toolchain:
    name = Path(compiler).name
    flags = NVCC_FLAGS if "nvcc" in name else []
    return replace(toolchain, compiler=compiler, flags=["-std=c++20", *flags])


def complaints(mistake: Mistake, output: str) -> list[str]:
    squeezed = output.replace(" ", "")
    found = [
        f"does not say {words!r}"
        for words in mistake.words
        if not any(w in squeezed for w in words.replace(" ", "").split("|"))
    ]
    if not mistake.short:
        return found
    lines = mistake.source().splitlines()
    number = next(n for n, text in enumerate(lines, 1) if "// <-" in text)
    place = rf"mistake\.cpp[:(]{number}\b|line {number} of \S*mistake\.cpp"
    if mistake.line_as_argument:
        place += rf"|SourceLine\{{{number},"
    if not re.search(place, output):
        found.append(f"does not point at line {number}")
    # g++ says "error" twice in the one message for a call of a function with that attribute.
    if (errors := len(re.findall(r"(?<!attribute )\berror(:| #)", output))) != 1:
        found.append(f"has {errors} errors")
    if (length := len(output.splitlines())) > MAX_LINES:
        found.append(f"has {length} lines")
    return found


def check(toolchain: Toolchain, mistake: Mistake) -> tuple[list[str], str]:
    with tempfile.TemporaryDirectory(prefix="etch-mistake-") as folder:
        source = Path(folder) / "mistake.cpp"
        source.write_text(mistake.source())
        result = toolchain.compile(
            source, *mistake.flags, "-c", "-o", str(source.with_suffix(".o"))
        )
    return complaints(mistake, result.stdout) if result.returncode else ["compiles"], result.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("compiler")
    parser.add_argument("names", nargs="*", help="show the errors of these mistakes alone")
    arguments = parser.parse_args()
    toolchain = with_compiler(Toolchain.of(arguments.build), arguments.compiler)
    chosen = [m for m in MISTAKES if m.name in arguments.names or not arguments.names]
    chosen = [m for m in chosen if m.nvcc or "nvcc" not in Path(arguments.compiler).name]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores()) as pool:
        quick = toolchain.precompiled(ROOT / "include/etch/etch.hpp", Path(folder))
        results = list(pool.map(lambda m: check(toolchain if m.flags else quick, m), chosen))
    for mistake, (faults, output) in zip(chosen, results, strict=True):
        if faults:
            print(f"FAILED {mistake.name}: {'; '.join(faults)}")
        if faults or arguments.names:
            print(output)
    failed = sum(1 for faults, _ in results if faults)
    longest = max(
        len(r[1].splitlines()) if m.short else 0 for m, r in zip(chosen, results, strict=True)
    )
    print(f"the longest error has {longest} lines\n{len(chosen) - failed} passed, {failed} failed")
    return 1 if failed or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
