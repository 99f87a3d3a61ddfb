"""The tensors of the file of weights, under the keys and in the forms that `etch::load` takes."""

from collections.abc import Iterator

import numpy as np

from etch_import.graph.values import BFLOAT16, FLOAT, Array
from etch_import.source.members import Member

GROUP = 32  # of the weights that share a scale


def quantized(matrix: Array) -> tuple[Array, Array]:
    """Integers and scales, as `Quantized<8>` rounds them."""
    rows, columns = matrix.shape
    groups = np.pad(matrix, ((0, 0), (0, -columns % GROUP))).reshape(rows, -1, GROUP)
    wanted = np.abs(groups).max(2) / np.float32(127)
    finite = np.isfinite(wanted)
    scales = np.where(finite, wanted, np.nan).astype(BFLOAT16)
    scales = (scales.view(np.uint16) + (scales.astype(FLOAT) < wanted)).view(BFLOAT16)
    divisors = np.where(finite & (wanted > 0), scales.astype(FLOAT), np.float32(1))
    raised = np.where(finite[..., None], groups / divisors[..., None], 0) + np.float32(128.5)
    integers = (raised.clip(1, 255).astype(np.int16) - 128).astype(np.int8)
    return integers.reshape(rows, -1)[:, :columns], scales


def stored_tensors(root: Member) -> Iterator[tuple[str, Array]]:
    for member in root.walk():
        for name, value in member.tensors.items():
            key = ".".join(filter(None, [*(part.key for part in member.line_from(root)), name]))
            data = np.asarray(value.data)
            if member.element == "bfloat16":
                yield key, data.astype(BFLOAT16)
            elif member.element and name == "weight":
                yield from zip((f"{key}:q8", f"{key}:scales"), quantized(data), strict=True)
                yield f"{key}:columns", np.asarray(data.shape[1], np.int64)
            else:
                yield key, data
