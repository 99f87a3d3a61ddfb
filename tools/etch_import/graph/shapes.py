"""Builds the ops that move elements. Chains of them are shortened on the way."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from etch_import.errors import require
from etch_import.graph.extents import Extent, Shape, divide_up, is_static, product, text, tidy
from etch_import.graph.folding import make, uniform
from etch_import.graph.values import INT64, DType, Value, constant


def with_extent(shape: Shape, axis: int, *extents: Extent) -> Shape:
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def full(shape: Sequence[Extent], number: Any, dtype: DType) -> Value:
    return expand(constant(number, dtype), shape)


def arange(count: Extent) -> Value:
    return make("arange", INT64, (count,), [])


def same_extents(x: Value, shape: Sequence[Extent]) -> Value:
    """`x` with a shape that it must have. Where that is not proved, each call checks."""
    shape = tuple(map(tidy, shape))
    if shape == x.shape:
        return x
    fits = len(shape) == x.rank and all(
        a == b or not is_static(tidy(a - b)) for a, b in zip(x.shape, shape, strict=True)
    )
    require(fits, f"a tensor is {x.shape_text} where it must be {text(list(shape))}")
    return Value("same_extents", x.dtype, shape, (x,))


def match_axis(x: Value, axis: int, extent: Extent) -> Value:
    return same_extents(x, with_extent(x.shape, x.axis(axis), extent))


def agree(extents: Sequence[Extent]) -> Extent:
    """The extent to use for several that must be equal."""
    return next(filter(is_static, extents), extents[0])


def _without_ones(shape: Shape) -> Shape:
    return tuple(extent for extent in shape if extent != 1)


def reshape(x: Value, shape: Sequence[Extent]) -> Value:
    shape = tuple(map(tidy, shape))
    x = x.args[0] if x.op == "reshape" else x
    if shape == x.shape:
        return x
    if product(shape) != product(x.shape):
        kept = 0
        while kept < min(x.rank, len(shape)) - 1 and x.shape[kept] == shape[kept]:
            kept += 1
        have, want = product(x.shape[kept:]), product(shape[kept:])
        require(
            not is_static(tidy(have - want)), f"{x.shape_text} cannot become {text(list(shape))}"
        )
        flat = reshape(x, (*shape[:kept], have))
        return reshape(match_axis(flat, kept, want), shape)
    if x.op == "expand" and uniform(x) is not None:
        return full(shape, uniform(x), x.dtype)
    if x.op == "expand" and _without_ones(shape) == _without_ones(x.shape):
        source = (1,) * (x.rank - x.args[0].rank) + x.args[0].shape
        others = iter(own for own, extent in zip(source, x.shape, strict=True) if extent != 1)
        return expand(reshape(x.args[0], [1 if e == 1 else next(others) for e in shape]), shape)
    return make("reshape", x.dtype, shape, [x])


def unsqueeze(x: Value, axis: int) -> Value:
    axis %= x.rank + 1
    return reshape(x, (*x.shape[:axis], 1, *x.shape[axis:]))


def squeeze(x: Value, axis: int) -> Value:
    return reshape(match_axis(x, axis, 1), with_extent(x.shape, x.axis(axis)))


def along(line: Value, axis: int, rank: int) -> Value:
    """A vector, shaped to broadcast along one axis of a tensor of this rank."""
    return reshape(line, (*line.shape, *[1] * (rank - 1 - axis))) if line.rank else line


def permute(x: Value, order: Sequence[int]) -> Value:
    order = tuple(map(x.axis, order))
    require(sorted(order) == list(range(x.rank)), f"{order} is no order of {x.rank} axes")
    if x.op == "permute":
        return permute(x.args[0], [x.options[axis] for axis in order])
    shape = tuple(x.shape[axis] for axis in order)
    if order == tuple(range(x.rank)):
        return x
    moved = [axis for axis in order if x.shape[axis] != 1]
    if (
        x.op == "reshape"
        and moved == sorted(moved)
        and _without_ones(x.args[0].shape) == _without_ones(shape)
    ):
        return reshape(x, shape)
    # PyTorch transposes the keys of attention with their leading axes joined.
    last_two = order[:-2] == tuple(range(x.rank - 2))
    if last_two and x.op == "reshape" and x.args[0].shape[-2:] == x.shape[-2:]:
        return reshape(transpose(x.args[0]), shape)
    return make("permute", x.dtype, shape, [x], *order)


def transpose(x: Value, first: int = -2, second: int = -1) -> Value:
    order = list(range(x.rank))
    order[x.axis(first)], order[x.axis(second)] = x.axis(second), x.axis(first)
    return permute(x, order)


def expand(x: Value, shape: Sequence[Extent]) -> Value:
    """Stretches axes of 1, and adds new ones in front."""
    shape = tuple(map(tidy, shape))
    require(len(shape) >= x.rank, f"{x.shape_text} does not broadcast to {text(list(shape))}")
    tail = shape[len(shape) - x.rank :]
    x = same_extents(x, [1 if own == 1 else e for own, e in zip(x.shape, tail, strict=True)])
    if tail == x.shape and set(shape[: len(shape) - x.rank]) <= {1}:
        return reshape(x, shape)
    return make("expand", x.dtype, shape, [x.args[0] if x.op == "expand" else x])


def narrow(x: Value, axis: int, start: Extent, count: Extent, step: int = 1) -> Value:
    """`count` cells of an axis from `start`. At run-time sizes, each call checks the range."""
    axis, start, count = x.axis(axis), tidy(start), tidy(count)
    if start == 0 and step == 1 and count == x.shape[axis]:
        return x
    shape = with_extent(x.shape, axis, count)
    static = all(map(is_static, (start, count, x.shape[axis])))
    last = start + step * (count - 1)
    inside = static and (count == 0 or 0 <= min(start, last) <= max(start, last) < x.shape[axis])
    require(inside or not static, f"a part of axis {axis} lies outside {x.shape_text}")
    if count == 0 or (static and x.op == "expand" and uniform(x) is not None):
        return full(shape, uniform(x) or 0, x.dtype)
    if x.op == "concat" and x.options == (axis,) and step == 1:
        offsets = accumulate((part.shape[axis] for part in x.args), initial=0)
        for joined, offset in zip(x.args, offsets, strict=False):
            if (tidy(offset), joined.shape[axis]) == (start, count):
                return joined
    return make("slice", x.dtype, shape, [x], axis, start, step)


def pick(x: Value, axis: int, position: Extent) -> Value:
    return squeeze(narrow(x, axis, position, 1), axis)


def split(x: Value, axis: int, count: int) -> list[Value]:
    size = divide_up(x.shape[axis], count)
    return [narrow(x, axis, k * size, size) for k in range(count)]


def flip(x: Value, axis: int) -> Value:
    return narrow(x, axis, x.shape[axis] - 1, x.shape[axis], -1)


def concat(parts: Sequence[Value], axis: int) -> Value:
    first = parts[0]
    axis = first.axis(axis)
    require(all(p.rank == first.rank for p in parts), "the parts differ in their number of axes")
    require(all(p.dtype == first.dtype for p in parts), "the parts differ in their element types")
    shape = tuple(map(agree, zip(*(part.shape for part in parts), strict=True)))
    parts = [same_extents(p, with_extent(shape, axis, p.shape[axis])) for p in parts]
    shape = with_extent(shape, axis, sum(part.shape[axis] for part in parts))
    parts = [part for part in parts if part.shape[axis] != 0] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    return make("concat", first.dtype, shape, parts, axis)


def stack(parts: Sequence[Value], axis: int) -> Value:
    return concat([unsqueeze(part, axis) for part in parts], axis)


def part(call: Value, number: int, dtype: DType, shape: Sequence[Extent]) -> Value:
    return Value("part", dtype, tuple(shape), (call,), (number,))
