"""Reductions, running sums and the greatest elements."""

import math

import numpy as np

from etch_import.errors import require
from etch_import.graph.axes import along_axis, pad, reduce
from etch_import.graph.extents import is_static, tidy
from etch_import.graph.pointwise import cast, each, subtract
from etch_import.graph.shapes import flip, full, narrow, part, with_extent
from etch_import.graph.values import BOOL, DOUBLE, INT64, Option, Value
from etch_import.ops.registry import Node, op

# What is done to each element, along the axes, and to each result.
STAGES = {
    "ReduceSum": ("", "sum", ""),
    "ReduceProd": ("", "prod", ""),
    "ReduceMean": ("", "mean", ""),
    "ReduceMax": ("", "amax", ""),
    "ReduceMin": ("", "amin", ""),
    "ReduceL1": ("abs", "sum", ""),
    "ReduceL2": ("square", "sum", "sqrt"),
    "ReduceSumSquare": ("square", "sum", ""),
    "ReduceLogSum": ("", "sum", "log"),
    "ReduceLogSumExp": ("", "logsumexp", ""),
}


@op(" ".join(STAGES), "axes keepdims noop_with_empty_axes", fixed=(1,))
def reduction(node: Node) -> Value:
    x, keep = node[0], bool(node.get("keepdims"))
    axes = node.numbers(1, "axes") or ([] if node.get("noop_with_empty_axes") else range(x.rank))
    before, name, after = STAGES[node.op]
    if not x.is_real and (after or name in ("mean", "logsumexp")):
        x = cast(x, DOUBLE)
    if x.dtype == BOOL:
        name = {"amax": "any", "amin": "all"}.get(name, name)
    if name in ("amax", "amin", "logsumexp") and any(x.shape[x.axis(axis)] == 0 for axis in axes):
        bounds = (
            (-math.inf, math.inf) if x.is_real else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
        )
        result = full(reduce("sum", x, axes, keep).shape, bounds[name == "amin"], x.dtype)
    else:
        result = reduce(name, each(before, x) if before else x, axes, keep)
    return cast(each(after, result) if after else result, node[0].dtype)


@op("ArgMax ArgMin", "axis keepdims select_last_index")
def position_of_extreme(node: Node) -> Value:
    x, keep = node[0], bool(node.get("keepdims"))
    axis = x.axis(node.get("axis"))
    if not node.get("select_last_index"):
        return reduce(node.op.lower(), x, [axis], keep)
    return subtract(x.shape[axis] - 1, reduce(node.op.lower(), flip(x, axis), [axis], keep))


@op("CumSum", "exclusive reverse", fixed=(1,))
def cumulative_sum(node: Node) -> Value:
    x = node[0]
    axis = x.axis(node.number(1))
    x = flip(x, axis) if node.get("reverse") else x
    if node.get("exclusive"):
        nothing = (0,) * x.rank
        x = narrow(pad(x, with_extent(nothing, axis, 1), nothing), axis, 0, x.shape[axis])
    totals = along_axis("cumsum", x, axis)
    return flip(totals, axis) if node.get("reverse") else totals


@op("TopK", "axis k largest sorted", fixed=(1,))
def top_k(node: Node) -> list[Value]:
    x = node[0]
    axis = x.axis(node.get("axis"))
    (count,) = node.extents(1, "k") or []
    spare = tidy(x.shape[axis] - count)
    require(not is_static(spare) or spare >= 0, f"{x.shape_text} has fewer than {count} elements")
    shape = with_extent(x.shape, axis, count)
    order = () if node.get("largest", 1) else (Option("Smallest"),)
    both = Value("topk", x.dtype, shape, (x,), (count, axis, *order))
    return [part(both, 0, x.dtype, shape), part(both, 1, INT64, shape)]
