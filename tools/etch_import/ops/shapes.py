"""Ops that make tensors, read their shapes, or move their elements."""

import numpy as np

from etch_import.errors import Unsupported, require
from etch_import.graph import shapes
from etch_import.graph.axes import pad
from etch_import.graph.extents import (
    Extent,
    divide,
    divide_exactly,
    divide_up,
    is_nonnegative,
    is_static,
    product,
    text,
    tidy,
    without_rounding,
)
from etch_import.graph.folding import known, make, uniform
from etch_import.graph.pointwise import add, broadcast_shape, cast, each, multiply, scalar, where
from etch_import.graph.shapes import arange, full, narrow, permute, reshape, unsqueeze
from etch_import.graph.values import FLOAT, MAX_EXTENT, Value, constant
from etch_import.onnx_file.reading import element_type
from etch_import.ops.registry import Node, declare, op

# Exporters write a large number for the open end of a slice. The least in use is this one.
OPEN_BOUND = 10**9 - 1

declare("Size", lambda node: constant(product(node[0].shape)))
declare("Concat", lambda node: shapes.concat(node.given, node.get("axis")), "axis")


@op("Shape", "start end")
def shape_of(node: Node) -> Value:
    return constant(np.array(node[0].shape[node.get("start", 0) : node.get("end")], object))


@op("ConstantOfShape", "value", fixed=(0,))
def constant_of_shape(node: Node) -> Value:
    value = node.get("value", np.zeros(1, FLOAT))
    return full(node.extents(0) or (), value.flat[0], value.dtype)


@op("Range", note="the number of elements must follow from extents")
def counting(node: Node) -> Value:
    step = node.number(2)
    require(step != 0, "its step is 0")
    start, limit = scalar(node[0]), scalar(node[1])
    if known(start) is None and limit.op == "+" and start in limit.args:
        limit = next((x for x in limit.args if x is not start), start)
        span = known(limit)
    else:
        node.data(0), node.data(1)
        span = known(each("-", limit, start))
    require(span is not None, "its number of elements depends on data")
    distance = constant(span, start.dtype)
    if start.is_real:
        counted = known(each("ceil", each("/", distance, step)))
        require(counted is not None, "its number of elements is no formula of extents")
        count = tidy(np.asarray(counted).item())
    else:
        count = divide_up(np.asarray(span).item() * (1 if step > 0 else -1), abs(step))
    count = 0 if is_nonnegative(-count) else count
    return add(multiply(cast(arange(count), start.dtype), step), start)


@op("Reshape", "allowzero", fixed=(1,))
def reshaped(node: Node) -> Value:
    x, target = node[0], node.extents(1) or []
    if not node.get("allowzero"):
        target = [x.shape[x.axis(k)] if extent == 0 else extent for k, extent in enumerate(target)]
    require(target.count(-1) <= 1, "more than one extent is -1")
    if -1 in target:
        total, others = product(x.shape), product(e for e in target if e != -1)
        require(others != 0, "-1 beside an extent of 0 has no size")
        rest = divide_exactly(total, others)
        if rest is None:
            rest = _inexact_share(total, others)
        target[target.index(-1)] = rest
    return reshape(x, target)


def _inexact_share(total: Extent, others: Extent) -> Extent:
    """A quotient that is whole only at some sizes. `reshape` checks that it is."""
    factor, names = (others, 1) if is_static(others) else others.as_content_primitive()
    share = divide_exactly(total, tidy(names))
    if share is None:  # as if the quotients among them left no remainder
        share, factor = divide_exactly(without_rounding(total), without_rounding(others)), 1
    if share is None:
        raise Unsupported(f"-1 stands for a quotient by {text(names)}; try --extent NAME=SIZE")
    return divide(share, int(factor))


@op("Flatten", "axis")
def flatten(node: Node) -> Value:
    x, axis = node[0], node.get("axis")
    require(abs(axis) <= x.rank, f"{x.shape_text} has no axis {axis}")
    return reshape(x, (product(x.shape[:axis]), product(x.shape[axis:])))


@op("Squeeze", "axes", fixed=(1,), note="without axes, only of a static shape")
def squeeze(node: Node) -> Value:
    x, axes = node[0], node.numbers(1, "axes")
    if not axes:
        require(not x.names, f"which axes of {x.shape_text} are 1 depends on the sizes")
        axes = [axis for axis, extent in enumerate(x.shape) if extent == 1]
    for axis in sorted(set(map(x.axis, axes)), reverse=True):
        x = shapes.squeeze(x, axis)
    return x


@op("Unsqueeze", "axes", fixed=(1,))
def unsqueezed(node: Node) -> Value:
    x, axes = node[0], node.numbers(1, "axes") or []
    rank = x.rank + len(axes)
    require(all(-rank <= axis < rank for axis in axes), "an axis is out of range")
    for axis in sorted(axis % rank for axis in axes):
        x = unsqueeze(x, axis)
    return x


@op("Transpose", "perm")
def transpose(node: Node) -> Value:
    return permute(node[0], node.get("perm", range(node[0].rank)[::-1]))


@op("Expand", fixed=(1,))
def expand(node: Node) -> Value:
    target = tuple(node.extents(1) or ())
    rank = max(len(target), node[0].rank)
    own, wanted = ((1,) * (rank - len(shape)) + shape for shape in (node[0].shape, target))
    shape = tuple(broadcast_shape([(b,), (a,)])[0] for a, b in zip(own, wanted, strict=True))
    x = node[0]
    # BERT cuts its default segments from a row of zeros, and then stretches them.
    if x.op == "slice" and shape == wanted and uniform(x.args[0]) is not None:
        return full(shape, uniform(x.args[0]), x.dtype)
    return shapes.expand(x, shape)


@op("Tile", fixed=(1,))
def tile(node: Node) -> Value:
    x, counts = node[0], node.extents(1) or []
    require(len(counts) == x.rank, "it needs a count for each axis")
    for axis, count in enumerate(counts):
        stretched = shapes.expand(unsqueeze(x, axis), (*x.shape[:axis], count, *x.shape[axis:]))
        x = reshape(stretched, shapes.with_extent(x.shape, axis, count * x.shape[axis]))
    return x


def _position(bound: Extent, size: Extent, step: int) -> Extent:
    """Where a bound lies. What cannot be proved outside the axis is taken to be inside it."""
    lowest, highest = (0, size) if step > 0 else (-1, size - 1)
    if (
        is_static(bound)
        and abs(bound) >= OPEN_BOUND
        and (not is_static(size) or size <= OPEN_BOUND)
    ):
        return highest if bound > 0 else lowest
    cell = tidy(size + bound) if bound != 0 and is_nonnegative(-bound) else bound
    if is_nonnegative(tidy(lowest - cell)):
        return lowest
    return highest if is_nonnegative(tidy(cell - highest)) else cell


def _with_checked_bound(x: Value, axis: int, bound: Extent) -> Value:
    """A bound of `-length` lies at the start of the axis if that length is 0, and otherwise counts
    from its end. Cutting `x` after that cell and joining it again makes a call throw at 0."""
    size, length = x.shape[axis], tidy(-bound)
    if is_static(bound) or not is_nonnegative(length) or is_nonnegative(tidy(length - 1)):
        return x
    if divide_exactly(size, length) is not None:  # the axis is then empty too
        return x
    cut = size - length + 1
    return shapes.concat([narrow(x, axis, 0, cut), narrow(x, axis, cut, length - 1)], axis)


@op("Slice", "starts ends axes", fixed=(1, 2, 3, 4), note="in range, on a run-time extent")
def sliced(node: Node) -> Value:
    x, starts, ends = node[0], node.extents(1, "starts") or [], node.extents(2, "ends") or []
    axes = node.numbers(3, "axes") or range(len(starts))
    steps = node.numbers(4) or [1] * len(starts)
    for start, end, axis, step in zip(starts, ends, map(x.axis, axes), steps, strict=True):
        require(step != 0, "a step is 0")
        step = max(-MAX_EXTENT, min(step, MAX_EXTENT))
        x = _with_checked_bound(_with_checked_bound(x, axis, start), axis, end)
        first, last = (_position(bound, x.shape[axis], step) for bound in (start, end))
        first = 0 if first == -1 and x.shape[axis] != 0 else first  # a start is never before it
        count = divide_up(tidy(last - first if step > 0 else first - last), abs(step))
        x = narrow(x, axis, first, 0 if is_nonnegative(-count) else count, step)
    return x


@op("Split", "axis split num_outputs", fixed=(1,))
def split(node: Node) -> list[Value]:
    x, count = node[0], len(node.wanted)
    axis, sizes = x.axis(node.get("axis")), node.extents(1, "split")
    if not sizes:
        size = divide_up(x.shape[axis], count)
        last = x.shape[axis] - (count - 1) * size if node.version >= 18 else size
        sizes = [size] * (count - 1) + [last]
    require(len(sizes) == count, "it needs a size for each output")
    x = shapes.match_axis(x, axis, sum(sizes))
    return [narrow(x, axis, sum(sizes[:k]), sizes[k]) for k in range(count)]


PAD_MODES = {
    "constant": "",
    "reflect": "ReflectMode",
    "edge": "ReplicateMode",
    "wrap": "CircularMode",
}


@op("Pad", "pads value", only={"mode": list(PAD_MODES)}, fixed=(1, 3))
def padded(node: Node) -> Value:
    x, margins, mode = node[0], node.extents(1, "pads") or [], PAD_MODES[node.get("mode")]
    axes = [x.axis(axis) for axis in node.numbers(3) or range(x.rank)]
    require(len(margins) == 2 * len(axes), "it needs two margins for each axis")
    before, after = [0] * x.rank, [0] * x.rank
    for k, axis in enumerate(axes):
        before[axis], after[axis] = margins[k], margins[k + len(axes)]
    if mode and not x.is_real:
        require(x.dtype.itemsize < 8, f"the mode {node.get('mode')} does not take {x.dtype}")
        return cast(pad(cast(x, np.dtype(np.float64)), before, after, 0, mode), x.dtype)
    fill = node.optional(2)
    given = fill is not None and product(fill.shape) == 1
    return pad(x, before, after, fill if given else node.get("value", 0), mode)


def _diagonals(rows: Extent, columns: Extent) -> Value:
    """For each cell of a matrix, how far it lies above the main diagonal."""
    return each("-", arange(columns), unsqueeze(arange(rows), 1))


@op("Trilu", "upper")
def triangle(node: Node) -> Value:
    x, upper = node[0], node.get("upper")
    require(x.rank >= 2, "it needs at least two axes")
    offset = scalar(node[1]) if node.optional(1) else constant(0)
    fixed = known(offset)
    if fixed is not None and fixed.dtype != object and abs(fixed.item()) < MAX_EXTENT:
        return make("triu" if upper else "tril", x.dtype, x.shape, [x], fixed.item())
    return where(each(">=" if upper else "<=", _diagonals(*x.shape[-2:]), offset), x, 0)


@op("EyeLike", "dtype k")
def eye_like(node: Node) -> Value:
    dtype = element_type(node.get("dtype")) if node.get("dtype") else node[0].dtype
    return cast(each("==", _diagonals(*node[0].shape), node.get("k")), dtype)


@op("DepthToSpace", "blocksize", only={"mode": ["DCR", "CRD"]})
def depth_to_space(node: Node) -> Value:
    x, size = node[0], node.get("blocksize")
    samples, depth, height, width = x.shape
    channels = divide(depth, size * size)
    shape = (samples, channels, height * size, width * size)
    if node.get("mode") == "CRD":
        x = shapes.match_axis(x, 1, channels * size * size)
        return make("pixel_shuffle", x.dtype, shape, [x], size)
    blocks = reshape(x, (samples, size, size, channels, height, width))
    return reshape(permute(blocks, (0, 3, 4, 1, 5, 2)), shape)


@op("SpaceToDepth", "blocksize")
def space_to_depth(node: Node) -> Value:
    x, size = node[0], node.get("blocksize")
    samples, channels = x.shape[:2]
    height, width = (divide(extent, size) for extent in x.shape[2:])
    x = shapes.same_extents(x, (samples, channels, height * size, width * size))
    blocks = permute(reshape(x, (samples, channels, height, size, width, size)), (0, 3, 5, 1, 2, 4))
    return reshape(blocks, (samples, channels * size * size, height, width))
