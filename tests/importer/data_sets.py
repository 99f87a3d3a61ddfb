"""Reads data sets as ONNX's backend tests lay them out, and runs an imported program on one."""

from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from support.toolchain import run

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


@dataclass
class DataSet:
    name: str
    inputs: list[np.ndarray]
    outputs: list[np.ndarray]


def read_data_sets(folder):
    def arrays(data_set, kind):
        files = sorted(data_set.glob(f"{kind}_*.pb"), key=lambda f: int(f.stem.split("_")[1]))
        return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]

    return [
        DataSet(data_set.name, arrays(data_set, "input"), arrays(data_set, "output"))
        for data_set in sorted(folder.glob("test_data_set_*"))
    ]


def as_in_npy(array):
    return array.astype(np.float32) if array.dtype == BFLOAT16 else array


def run_program(command, inputs, folder):
    """Gives its outputs, or raises a RuntimeError with its message."""
    files = [Path(folder, f"given_{k}.npy") for k in range(len(inputs))]
    for file, array in zip(files, inputs, strict=True):
        np.save(file, as_in_npy(array))
    result = run([*map(str, [*command, *files]), "--out", f"{folder}/outputs"], timeout=600)
    if result.returncode:
        raise RuntimeError(result.stdout.strip() or f"it ended with the status {result.returncode}")
    return [np.load(line) for line in result.stdout.splitlines()]


def near_the_largest(expected, share=1e-4):
    """An error of so much of the largest finite element. 16 bits get their own rounding too."""
    finite = np.abs(expected[np.isfinite(expected)].astype(np.float64))
    rounding = 4 * float(ml_dtypes.finfo(expected.dtype).eps) if expected.itemsize == 2 else 0
    return max(share, rounding) * finite.max(initial=0)


def difference(outputs, expected, allowed=near_the_largest):
    """What is wrong with the outputs, or "". Integers and bools must be equal."""
    if len(outputs) != len(expected):
        return f"{len(outputs)} outputs, and {len(expected)} expected"
    for k, (own, wanted) in enumerate(zip(outputs, expected, strict=True)):
        if (own.shape, own.dtype) != (wanted.shape, as_in_npy(wanted).dtype):
            return f"output {k} is {own.dtype}{own.shape}, not {wanted.dtype}{wanted.shape}"
        if own.dtype.kind != "f":
            if (own != wanted).any():
                return f"output {k} differs in {(own != wanted).sum()} of {own.size} elements"
            continue
        a, b = own.astype(np.float64), wanted.astype(np.float64)
        with np.errstate(invalid="ignore"):
            error = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
            if not ((error == 0) | (np.isfinite(b) & (error <= allowed(wanted)))).all():
                return f"output {k} is off by {error.max():.3g}, and reaches {np.abs(b).max():.3g}"
    return ""
