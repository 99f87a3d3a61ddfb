"""Whether a result agrees with its reference."""

import math

from support.arrays import Array


def difference(got: Array, want: Array, tolerance: dict[str, float]) -> str | None:
    """Describes the first disagreement, if there is one."""
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    wanted = want.values()
    peak = max((abs(value) for value in wanted if math.isfinite(value)), default=0)
    slack = tolerance["atol"] + tolerance["peak_rtol"] * peak
    for index, (value, reference) in enumerate(zip(got.values(), wanted, strict=True)):
        if math.isnan(reference):
            agrees = math.isnan(value)
        elif math.isinf(reference) or not want.dtype.startswith("f"):
            agrees = value == reference
        else:
            agrees = abs(value - reference) <= slack + tolerance["rtol"] * abs(reference)
        if not agrees:
            return f"has {value!r} at element {index}, not {reference!r}"
    return None
