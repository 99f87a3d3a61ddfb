"""Times the cases of sweep.py, given as JSON lines on standard input, for some seconds each."""

import json
import sys
from typing import Any

import torch
import torch.nn.functional as F
from timing import median_ms, report


def time_case(case: dict[str, Any], seconds: float) -> None:
    dtype = torch.float64 if case["element"] == "double" else torch.float32
    inputs = [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in case["shapes"]]
    op = eval(
        f"lambda {', '.join('xyz'[: len(inputs)])}: {case['torch']}", {"F": F, "torch": torch}
    )
    with torch.no_grad():
        cotangent = torch.randn_like(op(*inputs))
        report(case["name"], "torch-eager", median_ms(lambda: op(*inputs), seconds))

    def both() -> list[torch.Tensor]:
        # A gradient may come as a view of the cotangent, and etch's are arrays of their own.
        return [g.contiguous() for g in torch.autograd.grad(op(*inputs), inputs, cotangent)]

    report(case["name"] + "+grad", "torch-eager", median_ms(both, seconds))


if __name__ == "__main__":
    for line in sys.stdin:
        time_case(json.loads(line), float(sys.argv[1]))
