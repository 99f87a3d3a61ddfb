"""Imports each model of a folder, builds it once, and checks every data set with that program.

A model is a folder with model.onnx and test_data_set_N/{input,output}_K.pb. Each real output must
be within 1e-4 of its largest element, and any other must be equal.
"""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.toolchain import cores

from importer.building import compile_program, run_importer, toolchain_in
from importer.data_sets import difference, read_data_sets, run_program


def fault_of(model, toolchain, out):
    imported = run_importer(model / "model.onnx", "--out", out, "--force")
    if imported.returncode:
        return imported.stdout.strip()
    data_sets = read_data_sets(model)
    if not data_sets:
        return "it has no data set"
    compile_program(toolchain, out / "main.cpp", out / "net")
    for data in data_sets:
        if wrong := difference(run_program([out / "net"], data.inputs, out), data.outputs):
            return f"{data.name}: {wrong}"
    return ""


def main():
    parser = argparse.ArgumentParser(prog="tests/onnx/run", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="MODELS_DIR")
    parser.add_argument("names", nargs="*", help="of the models; default: all")
    parser.add_argument("--build", type=Path, help="a built etch; default: builds build/release")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leaves the imports there")
    arguments = parser.parse_args()
    found = [*arguments.folder.glob("model.onnx"), *sorted(arguments.folder.glob("*/model.onnx"))]
    models = [
        f.parent.resolve() for f in found if f.parent.name in (arguments.names or [f.parent.name])
    ]
    if not models:
        parser.error(f"there is no folder with a model.onnx in {arguments.folder}")
    with tempfile.TemporaryDirectory(prefix="etch-onnx-") as scratch:
        toolchain = toolchain_in(arguments.build, scratch)

        def check(model):
            try:
                return fault_of(
                    model, toolchain, (arguments.keep or Path(scratch, "out")) / model.name
                )
            except (RuntimeError, subprocess.TimeoutExpired) as error:
                return str(error)

        failed = 0
        with ThreadPoolExecutor(cores()) as pool:
            for model, fault in zip(models, pool.map(check, models), strict=True):
                print(
                    f"FAILED {model.name}: {fault}" if fault else f"passed {model.name}", flush=True
                )
                failed += bool(fault)
    print(f"{len(models) - failed} passed, {failed} failed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
