"""Runs the node tests that ship in the onnx package. Each must pass, or be refused with its node.

An input that gives a size or an axis is bound to its value in the test's data.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from etch_import.errors import Refusal
from etch_import.importing import import_program
from etch_import.source.header import write_header
from etch_import.source.project import write_project
from support.toolchain import cores

from importer.building import compile_each, toolchain_in
from importer.data_sets import BFLOAT16, difference, read_data_sets, run_program

TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
AT_LEAST = 700
IN_ONE_PROGRAM = 48


def as_onnx_allows(expected):
    """The tolerances of onnx.backend.test."""
    return 1e-7 + (2**-6 if expected.dtype == BFLOAT16 else 1e-3) * np.abs(expected.astype(float))


def import_test(test, out, name):
    """Gives the positions of the inputs that remain."""
    model, file = onnx.load(test / "model.onnx"), out.with_suffix(".onnx")
    names, bound = [info.name for info in model.graph.input], set()
    while True:
        onnx.save(model, file)
        try:
            program = import_program(file, {})
            break
        except Refusal as refusal:
            sizes = set(re.findall(r'depends on the data of "(.*)"', str(refusal)))
            if not sizes or "not supported" in str(refusal):
                raise
        for size in sizes:
            tensor = onnx.load_tensor(test / f"test_data_set_0/input_{names.index(size)}.pb")
            tensor.name = size
            model.graph.initializer.append(tensor)
        bound |= sizes
    write_project(write_header(program, name, "f32", "model.onnx"), name, out, force=True)
    return [k for k, own in enumerate(names) if own not in bound]


def outcomes(tests, toolchain, scratch):
    """For each test "passed", "refused" or "FAILED", and the reason."""
    found, imported = {}, {}
    for k, test in enumerate(tests):
        try:
            imported[test] = import_test(test, scratch / test.name, f"Case{k}")
        except Refusal as refusal:
            reasons = str(refusal).splitlines()[1:]
            named = reasons and all(
                re.match(r'  (node|input|output|initializer) "', r) for r in reasons
            )
            found[test] = "refused" if named else "FAILED", "\n".join(reasons) or str(refusal)
    folders = [scratch / test.name for test in imported]
    commands = compile_each(toolchain, folders) if folders else []
    for (test, free), folder, command in zip(imported.items(), folders, commands, strict=True):
        fault = command if isinstance(command, str) else ""
        for data in [] if fault else read_data_sets(test):
            try:
                outputs = run_program(command, [data.inputs[k] for k in free], folder)
                fault = fault or difference(outputs, data.outputs, as_onnx_allows)
            except RuntimeError as error:
                fault = str(error)
        found[test] = "FAILED" if fault else "passed", fault
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the tests' names")
    parser.add_argument("--build", type=Path)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leaves the imports there")
    parser.add_argument("--verbose", action="store_true", help="also prints the refusals")
    arguments = parser.parse_args()
    tests = [test for test in sorted(TESTS.iterdir()) if re.search(arguments.pattern, test.name)]
    groups = [tests[k : k + IN_ONE_PROGRAM] for k in range(0, len(tests), IN_ONE_PROGRAM)]
    counts = Counter()
    with tempfile.TemporaryDirectory(prefix="etch-onnx-") as scratch:
        toolchain = toolchain_in(arguments.build, scratch, "-O0")
        check = partial(outcomes, toolchain=toolchain, scratch=arguments.keep or Path(scratch))
        with ProcessPoolExecutor(cores()) as pool:
            for found in pool.map(check, groups):
                for test, (outcome, reason) in found.items():
                    counts[outcome] += 1
                    if outcome == "FAILED" or (outcome == "refused" and arguments.verbose):
                        print(f"{outcome} {test.name}: {reason}", flush=True)
    print(f"{counts['passed']} passed, {counts['refused']} refused, {counts['FAILED']} failed")
    enough = counts["passed"] >= (1 if arguments.pattern else AT_LEAST)
    sys.exit(0 if enough and not counts["FAILED"] else 1)


if __name__ == "__main__":
    main()
