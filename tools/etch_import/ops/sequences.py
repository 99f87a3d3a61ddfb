"""Lists of tensors whose length is fixed, as exporters use for `split`, `unbind` and `stack`."""

from etch_import.errors import require
from etch_import.graph.extents import is_static
from etch_import.graph.shapes import concat, match_axis, narrow, pick, stack
from etch_import.graph.values import BOOL, Value, constant
from etch_import.ops.registry import Node, declare, op

READERS = {"SequenceAt", "SequenceInsert", "SequenceLength", "ConcatFromSequence", "Identity"}
LONGEST = 1024


def _sequence(items: list[Value]) -> Value:
    return Value("sequence", BOOL, (), tuple(items))


def _items(node: Node) -> list[Value]:
    require(node[0].op == "sequence", "its input is no sequence")
    return list(node[0].args)


declare("SequenceEmpty", lambda node: _sequence([]), "dtype")
declare("SequenceConstruct", lambda node: _sequence(node.given))
declare("SequenceLength", lambda node: constant(len(_items(node))))


@op("SequenceAt", fixed=(1,))
def sequence_at(node: Node) -> Value:
    position = node.number(1)
    require(-len(_items(node)) <= position < len(_items(node)), "the position is out of range")
    return _items(node)[int(position)]


@op("SequenceInsert", fixed=(2,))
def sequence_insert(node: Node) -> Value:
    items = _items(node)
    (position,) = node.numbers(2) or [len(items)]
    return _sequence([*items[:position], node[1], *items[position:]])


@op("SplitToSequence", "axis keepdims", fixed=(1,), note="into a fixed number of parts")
def split_to_sequence(node: Node) -> Value:
    x, axis = node[0], node[0].axis(node.get("axis"))
    total, sizes = x.shape[axis], node.extents(1) or [1]
    if not node.optional(1) or node[1].rank == 0:
        require(is_static(total) and is_static(sizes[0]), "the number of parts needs --extent")
        require(0 < total <= LONGEST * sizes[0], f"it needs 1 to {LONGEST} parts")
        sizes = [min(sizes[0], total - start) for start in range(0, total, sizes[0])]
    if not node.optional(1) and not node.get("keepdims"):
        return _sequence([pick(x, axis, k) for k in range(total)])
    x = match_axis(x, axis, sum(sizes))
    return _sequence([narrow(x, axis, sum(sizes[:k]), size) for k, size in enumerate(sizes)])


@op("ConcatFromSequence", "axis new_axis")
def concat_from_sequence(node: Node) -> Value:
    require(_items(node), "the sequence is empty")
    return (stack if node.get("new_axis") else concat)(_items(node), node.get("axis"))
