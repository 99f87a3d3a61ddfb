"""Gathers and scatters. ONNX counts a negative index from the end, where etch would throw."""

from etch_import.errors import require
from etch_import.graph.axes import take
from etch_import.graph.extents import Extent, is_nonnegative, is_static, product, tidy
from etch_import.graph.folding import make
from etch_import.graph.pointwise import add, cast, each, multiply, scalar, where
from etch_import.graph.pointwise import is_nonnegative as has_no_negative
from etch_import.graph.shapes import (
    along,
    arange,
    expand,
    match_axis,
    narrow,
    pick,
    reshape,
    same_extents,
    unsqueeze,
    with_extent,
)
from etch_import.graph.values import BOOL, INT64, Value
from etch_import.ops.registry import Node, op


def _from_front(indices: Value, extent: Extent) -> Value:
    require(indices.dtype.kind == "i", f"indices cannot be {indices.dtype}")
    indices = cast(indices, INT64)
    if has_no_negative(indices):
        return indices
    return where(each("<", indices, 0), add(indices, extent), indices)


@op("Gather", "axis", note="as in PyTorch, an embedding refuses negative indices")
def gather(node: Node) -> Value:
    x, indices = node[0], node[1]
    axis = x.axis(node.get("axis"))
    embeds = x.name.endswith(".weight") and x.op == "weight" and x.rank == 2 and axis == 0
    if embeds and indices.op != "constant" and indices.dtype.kind == "i":
        return take(x, indices, axis)
    return take(x, _from_front(indices, x.shape[axis]), axis)


def _covering(x: Value, indices: Value, axis: int) -> Value:
    """Off the axis, the indices may be shorter than `x`, which etch allows for a static margin."""
    require(x.rank == indices.rank, "the indices need as many axes as the input")
    for other in range(x.rank):
        if other != axis and x.shape[other] != indices.shape[other]:
            x = narrow(x, other, 0, indices.shape[other])
    return x


@op("GatherElements", "axis")
def gather_elements(node: Node) -> Value:
    axis = node[0].axis(node.get("axis"))
    x = _covering(node[0], node[1], axis)
    return make("gather", x.dtype, node[1].shape, [x, _from_front(node[1], x.shape[axis])], axis)


def _scatter(node: Node, x: Value, indices: Value, source: Value, axis: int) -> Value:
    require(x.dtype == source.dtype, "the updates are not of the input's element type")
    adds = node.get("reduction") == "add"
    require(not adds or x.dtype != BOOL, "it does not add bool elements")
    operands = [x, indices, same_extents(source, indices.shape)]
    return make("scatter_add" if adds else "scatter", x.dtype, x.shape, operands, axis)


@op("Scatter ScatterElements", "axis", only={"reduction": ["none", "add"]})
def scatter_elements(node: Node) -> Value:
    x, indices = node[0], node[1]
    axis = x.axis(node.get("axis"))
    require(x.rank == indices.rank, "the indices need as many axes as the input")
    for other in set(range(x.rank)) - {axis}:
        spare = tidy(x.shape[other] - indices.shape[other])
        if not is_static(spare) or not is_nonnegative(spare):
            indices = match_axis(indices, other, x.shape[other])
    return _scatter(node, x, _from_front(indices, x.shape[axis]), node[2], axis)


def _rows(x: Value, indices: Value, batch_axes: int) -> tuple[Value, Value]:
    """`x` as rows, and the row that each tuple of indices names."""
    width = indices.shape[indices.axis(-1)]
    require(is_static(width) and 0 < width <= x.rank - batch_axes, "its index tuples do not fit")
    indices = same_extents(indices, (*x.shape[:batch_axes], *indices.shape[batch_axes:]))
    samples = reshape(arange(product(x.shape[:batch_axes])), x.shape[:batch_axes])
    row = reshape(samples, (*samples.shape, *[1] * (indices.rank - 1 - batch_axes)))
    for k in range(width):
        extent = x.shape[batch_axes + k]
        position = _from_front(pick(indices, -1, k), extent)
        if width > 1 or batch_axes > 0:
            # A lookup throws for an index out of range, which would otherwise name another row.
            position = take(arange(extent), position, 0)
        row = add(multiply(row, extent), position)
    count = batch_axes + width
    return reshape(x, (product(x.shape[:count]), *x.shape[count:])), row


def _gather_on_grid(x: Value, indices: Value) -> Value | None:
    """Where index number k varies along axis k alone, as in the masks of transformers."""
    if indices.op != "concat" or indices.shape[-1] != indices.rank - 1 or indices.rank > x.rank + 1:
        return None
    for axis, extent in enumerate(indices.shape[:-1]):
        position = pick(indices, -1, axis)
        line = position.args[0] if position.op == "expand" else position
        own = (1,) * (position.rank - line.rank) + line.shape
        if own != with_extent((1,) * position.rank, axis, extent):
            return None
        x = take(x, _from_front(reshape(line, [extent]), x.shape[axis]), axis)
    return x


@op("GatherND", "batch_dims")
def gather_nd(node: Node) -> Value:
    on_grid = None if node.get("batch_dims") else _gather_on_grid(node[0], node[1])
    return on_grid or take(*_rows(node[0], node[1], node.get("batch_dims", 0)), 0)


@op("ScatterND", only={"reduction": ["none", "add"]})
def scatter_nd(node: Node) -> Value:
    table, row = _rows(node[0], node[1], 0)
    updates = same_extents(node[2], (*row.shape, *table.shape[1:]))
    shape = (product(row.shape), *table.shape[1:])
    places = expand(along(reshape(row, shape[:1]), 0, table.rank), shape)
    return reshape(_scatter(node, table, places, reshape(updates, shape), 0), node[0].shape)


@op("OneHot", "axis", fixed=(1,))
def one_hot(node: Node) -> Value:
    (depth,) = map(tidy, node.extents(1) or ())
    labels = unsqueeze(_from_front(cast(node[0], INT64), depth), node.get("axis"))
    hot = each("==", labels, along(arange(depth), labels.axis(node.get("axis")), labels.rank))
    off, on = (scalar(narrow(node[2], 0, k, 1)) for k in range(2))
    return where(hot, on, off)
