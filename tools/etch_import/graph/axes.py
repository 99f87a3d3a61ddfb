"""Builds the ops that reduce, index or pad along axes."""

from collections.abc import Sequence
from typing import Any

from etch_import.errors import require
from etch_import.graph.extents import Extent, is_nonnegative, is_static, product, tidy
from etch_import.graph.folding import make, uniform
from etch_import.graph.pointwise import cast, scalar
from etch_import.graph.shapes import full, narrow, pick, reshape, with_extent
from etch_import.graph.values import BOOL, INT64, Option, Value, constant

REDUCTIONS = {"sum", "prod", "mean", "amax", "amin", "logsumexp", "any", "all", "argmax", "argmin"}


def reduce(op: str, x: Value, axes: Sequence[int], keep: bool = True) -> Value:
    """Its options are the axes, and whether they stay."""
    axes = tuple(sorted({x.axis(axis) for axis in axes}))
    if not axes:
        return x
    shape = tuple(1 if a in axes else e for a, e in enumerate(x.shape) if keep or a not in axes)
    if op in ("argmax", "argmin"):
        require(x.shape[axes[0]] != 0, "an axis without elements has no extreme")
        return make(op, INT64, shape, [x], axes, keep)
    if op in ("any", "all"):
        return make(op, BOOL, shape, [x], axes, keep)
    widens = op in ("sum", "prod") and not x.is_real
    return cast(make(op, INT64 if widens else x.dtype, shape, [x], axes, keep), x.dtype)


def along_axis(op: str, x: Value, axis: int) -> Value:
    """An op that keeps the shape, such as softmax."""
    require(x.is_real or op == "cumsum", f"it does not take {x.dtype} elements")
    return cast(make(op, x.dtype if x.is_real else INT64, x.shape, [x], x.axis(axis)), x.dtype)


def take(x: Value, indices: Value, axis: int) -> Value:
    """Replaces an axis by those of the indices, none of which is negative."""
    axis, indices = x.axis(axis), cast(indices, INT64)
    shape = with_extent(x.shape, axis, *indices.shape)
    if indices.op == "constant" and indices.data is not None and indices.data.size == 1:
        return reshape(pick(x, axis, indices.data.flat[0]), shape)
    if indices.op == "arange" and x.op != "weight":
        return narrow(x, axis, 0, indices.shape[0])
    if x.is_real and x.rank == 2 and axis == 0:
        return make("embedding", x.dtype, shape, [indices, x])
    line = reshape(indices, [product(indices.shape)])
    taken = make("index_select", x.dtype, with_extent(x.shape, axis, *line.shape), [x, line], axis)
    return reshape(taken, shape)


def pad(
    x: Value, before: Sequence[Extent], after: Sequence[Extent], fill: Any = 0, mode: str = ""
) -> Value:
    """The margins are for every axis. A negative one crops."""
    before, after = list(map(tidy, before)), list(map(tidy, after))
    for axis in range(x.rank):
        cuts = [-e if is_nonnegative(-e) else 0 for e in (before[axis], after[axis])]
        x = narrow(x, axis, cuts[0], x.shape[axis] - sum(cuts))
        before[axis], after[axis] = tidy(before[axis] + cuts[0]), tidy(after[axis] + cuts[1])
    padded = [axis for axis in range(x.rank) if before[axis] != 0 or after[axis] != 0]
    if not padded:
        return x
    shape = tuple(e + b + a for e, b, a in zip(x.shape, before, after, strict=True))
    fill = scalar(fill) if isinstance(fill, Value) else constant(fill, x.dtype)
    require(fill.dtype == x.dtype, "the value is not of the tensor's element type")
    if not mode and uniform(x) is not None and uniform(x) == uniform(fill):
        return full(shape, uniform(x), x.dtype)
    for axis in padded if mode else ():
        spare = x.shape[axis] - {"ReflectMode": 1, "CircularMode": 0}.get(mode, -(2**31))
        margins = [tidy(spare - margin) for margin in (before[axis], after[axis])]
        fits = x.shape[axis] != 0 and all(e >= 0 for e in margins if is_static(e))
        require(fits, f"axis {axis} is too short to reflect or wrap by this much")
    # etch takes a lone number for every spatial axis, so that is no way to name the last.
    first = min(padded[0], x.rank - 2) if x.rank > 3 else padded[0]
    front, back = tuple(before[first:]), tuple(after[first:])
    if front == back:
        options = [Option("Padding", front)]
    else:
        sides = ("PadBefore", front), ("PadAfter", back)
        options = [Option(name, side) for name, side in sides if set(side) != {0}]
    if mode:
        return make("pad", x.dtype, shape, [x], *options, Option(mode))
    return make("pad", x.dtype, shape, [x] if uniform(fill) == 0 else [x, fill], *options)
