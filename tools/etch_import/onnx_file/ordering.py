"""Puts the nodes of a graph in an order in which they can run."""

import heapq
from collections.abc import Iterable, Iterator, Sequence

import onnx

from etch_import.errors import Refusal, quoted
from etch_import.onnx_file.reading import text_of


def names_read(node: onnx.NodeProto) -> Iterator[str]:
    """Its inputs, and what the graphs inside it take from outside."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from names_read(inner)
        yield from (output.name for output in attribute.g.output)


def needed_in_order(
    nodes: Sequence[onnx.NodeProto], outputs: Iterable[str]
) -> list[onnx.NodeProto]:
    """Those that the outputs depend on, as close to the file's order as they allow."""
    makers: dict[str, int] = {}
    for number, node in enumerate(nodes):
        for name in filter(None, node.output):
            if makers.setdefault(name, number) != number:
                raise Refusal(f"the model is damaged: two nodes give {quoted(text_of(name))}")
    before: dict[int, set[int]] = {}
    after: dict[int, list[int]] = {number: [] for number in range(len(nodes))}
    waiting = [makers[name] for name in outputs if name in makers]
    while waiting:
        number = waiting.pop()
        if number not in before:
            before[number] = {makers[name] for name in names_read(nodes[number]) if name in makers}
            waiting += before[number]
            for earlier in before[number]:
                after[earlier].append(number)
    ready = sorted(number for number, earlier in before.items() if not earlier)
    order = []
    while ready:
        number = heapq.heappop(ready)
        order.append(nodes[number])
        for later in after[number]:
            before[later].remove(number)
            if not before[later]:
                heapq.heappush(ready, later)
    if stuck := [number for number, earlier in before.items() if earlier]:
        name = quoted(text_of(nodes[min(stuck)].output[0]))
        raise Refusal(f"the model is damaged: {name} comes from nodes that depend on each other")
    return order
