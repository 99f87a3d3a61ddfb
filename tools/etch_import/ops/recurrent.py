"""LSTM, GRU and RNN: as etch's layers where they are PyTorch's, and otherwise as a `scan`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np

from etch_import.errors import require
from etch_import.graph.extents import is_static
from etch_import.graph.folding import known, uniform
from etch_import.graph.layers import check_reals, linear
from etch_import.graph.pointwise import add, cast, each, multiply, subtract, where
from etch_import.graph.shapes import (
    arange,
    concat,
    expand,
    flip,
    full,
    match_axis,
    narrow,
    part,
    pick,
    reshape,
    same_extents,
    split,
    stack,
    transpose,
    unsqueeze,
)
from etch_import.graph.values import INT64, Array, LoopBody, Option, Value, weight
from etch_import.ops.registry import Node, op

Activation: TypeAlias = Callable[[Value], Value]


@dataclass(frozen=True)
class Cell:
    gates: list[int]  # where ONNX has each of PyTorch's
    activations: list[str]
    states: int


CELLS = {
    "LSTM": Cell([0, 2, 3, 1], ["Sigmoid", "Tanh", "Tanh"], 2),
    "GRU": Cell([1, 0, 2], ["Sigmoid", "Tanh"], 1),
    "RNN": Cell([0], ["Tanh"], 1),
}


@dataclass(frozen=True)
class Operands:
    """With their shapes checked, and the length first."""

    x: Value
    weights: list[Value]  # for the input and for the state, and then the bias if there is one
    states: list[Value]  # each is [directions, batch, hidden]
    lengths: Value | None
    activations: list[str]

    @property
    def directions(self) -> int:
        return int(self.states[0].shape[0])

    @property
    def hidden(self) -> int:
        return int(self.states[0].shape[2])


def _operands(node: Node) -> Operands:
    cell, directions = CELLS[node.op], 2 if node.get("direction") == "bidirectional" else 1
    require([node[k].rank for k in range(3)] == [3] * 3, "its input and weights need 3 axes")
    check_reals(*(value for k, value in enumerate(node.inputs) if value and k != 4))
    hidden, features = node[2].shape[2], node[1].shape[2]
    require(is_static(hidden) and is_static(features), "the extents of its weights must be fixed")
    require(node.get("hidden_size", hidden) == hidden, "hidden_size is not that of the weights")
    rows = len(cell.gates) * hidden
    shapes = {1: (rows, features), 2: (rows, hidden), 3: (2 * rows,)}
    weights = [same_extents(node[k], (directions, *shapes[k])) for k in shapes if node.optional(k)]

    def length_first(x: Value) -> Value:
        return transpose(x, 0, 1) if node.get("layout") else x

    x = match_axis(length_first(node[0]), 2, features)
    shape = (directions, x.shape[1], hidden)
    states = [
        same_extents(length_first(node[k]), shape) if node.optional(k) else full(shape, 0, x.dtype)
        for k in range(5, 5 + cell.states)
    ]
    lengths = same_extents(cast(node[4], INT64), x.shape[1:2]) if node.optional(4) else None
    if (
        lengths
        and (data := known(lengths.args[0] if lengths.op == "expand" else lengths)) is not None
    ):
        lengths = None if all(length == x.shape[0] for length in data.flat) else lengths
    count = len(cell.activations) * directions
    activations = node.get("activations", cell.activations * 2)[:count]
    require(len(activations) == count, "it lacks an activation")
    return Operands(x, weights, states, lengths, activations)


def _layer_options(node: Node, given: Operands) -> list[Option] | None:
    """None if etch has no such layer."""
    relu = node.op == "RNN" and set(given.activations) == {"Relu"}
    usual = given.activations == CELLS[node.op].activations * given.directions
    unusual = given.lengths or node.optional(7) or node.get("clip") is not None
    if unusual or node.get("linear_before_reset") == 0 or not (relu or usual):
        return None
    if any(known(w) is None for w in given.weights):
        return None
    chosen = {
        "nn::Bidirectional": given.directions == 2,
        "nn::ReluNonlinearity": relu,
        "NoBias": len(given.weights) == 2,
    }
    return [Option(name) for name, applies in chosen.items() if applies]


@cache  # so that the calls of one module share them
def _pytorch_weights(op: str, layer: int, *weights: Value) -> list[Value]:
    cell = CELLS[op]

    def reordered(data: Array) -> Array:
        gates = np.split(data, len(cell.gates))
        return np.concatenate([gates[k] for k in cell.gates])

    found = []
    for direction, ending in enumerate(["", "_reverse"][: weights[0].shape[0]]):
        first, second, *bias = (np.asarray(known(w))[direction] for w in weights)
        arrays = [first, second, *(np.split(bias[0], 2) if bias else ())]
        for name, data in zip(
            ("weight_ih", "weight_hh", "bias_ih", "bias_hh"), arrays, strict=False
        ):
            found.append(weight(reordered(data), f"{name}_l{layer}{ending}"))
    return found


def _as_layer(node: Node, given: Operands, options: list[Option]) -> list[Value]:
    """The call's options are its number of layers, and then the layer's own."""
    name, backwards = node.op.lower(), node.get("direction") == "reverse"
    x = flip(given.x, 0) if backwards else given.x
    states = given.states if any(uniform(state) != 0 for state in given.states) else []
    operands, layer = [x, *states], 0
    # PyTorch exports a module of several layers as a chain of nodes.
    below = x.args[0] if x.op == "part" else x
    if (
        (below.op, below.scope, below.options[1:]) == (name, node.scope, (*options,))
        and node.scope
        and not (states or node.wants(1) or node.wants(2) or below.args[1].op != "weight")
        and below.options[0] < 8
        and x.shape[2] == given.directions * given.hidden
    ):
        operands, layer = list(below.args), below.options[0]
    operands += _pytorch_weights(node.op, layer, *given.weights)
    call = Value(name, x.dtype, (), tuple(operands), (layer + 1, *options))
    output = part(call, 0, x.dtype, (*x.shape[:2], given.directions * given.hidden))
    output = reshape(
        flip(output, 0) if backwards else output, (*x.shape[:2], given.directions, given.hidden)
    )
    last = [part(call, 1 + k, x.dtype, state.shape) for k, state in enumerate(given.states)]
    return [transpose(output, 1, 2), *last]


def _next_state(node: Node, acts: list[Activation], state: Value, x: Value, *own: Value) -> Value:
    """`x` has been through its weights. An LSTM's two states lie side by side."""
    recurrent, bias, *peepholes = own
    if node.op == "RNN":
        return acts[0](add(x, linear(state, recurrent, bias)))
    if node.op == "GRU":
        inputs, weights, biases = split(x, 1, 3), split(recurrent, 0, 3), split(bias, 0, 3)
        update, reset = (
            acts[0](add(inputs[k], linear(state, weights[k], biases[k]))) for k in (0, 1)
        )
        if node.get("linear_before_reset"):
            kept = multiply(reset, linear(state, weights[2], biases[2]))
        else:
            kept = linear(multiply(reset, state), weights[2], biases[2])
        return add(
            multiply(subtract(1, update), acts[1](add(inputs[2], kept))), multiply(update, state)
        )
    h, c = split(state, 1, 2)
    enter, leave, forget, fresh = split(add(x, linear(h, recurrent, bias)), 1, 4)
    looks = split(peepholes[0], 0, 3) if peepholes else [full((), 0, x.dtype)] * 3

    def gate(total: Value, look: Value, cell: Value) -> Value:
        return acts[0](add(total, multiply(look, cell)) if peepholes else total)

    c = add(
        multiply(gate(forget, looks[2], c), c), multiply(gate(enter, looks[0], c), acts[1](fresh))
    )
    return concat([multiply(gate(leave, looks[1], c), acts[2](c)), c], 1)


def _activations(node: Node, given: Operands, direction: int) -> list[Activation]:
    count, limit = len(CELLS[node.op].activations), node.get("clip")

    def activation(k: int) -> Activation:
        name = given.activations[direction * count + k].lower()
        # The third, of an LSTM's cell, is not clipped.
        clips = limit is not None and k < 2
        return lambda x: each(name, each("clamp", x, -limit, limit) if clips else x)

    return list(map(activation, range(count)))


def _scan_one_way(node: Node, given: Operands, direction: int) -> tuple[Value, Value]:
    """The outputs, and the last state."""
    first, recurrent, *bias = (pick(w, 0, direction) for w in given.weights)
    biases = split(bias[0] if bias else full((2 * first.shape[0],), 0, first.dtype), 0, 2)
    own = [recurrent, biases[1]]
    if node.optional(7):
        own.append(pick(same_extents(node[7], (given.directions, 3 * given.hidden)), 0, direction))
    start = concat([pick(state, 0, direction) for state in given.states], 1)
    xs, active = linear(given.x, first, biases[0]), None
    if given.lengths:  # a further column says whether a sequence has not ended
        active = unsqueeze(each("<", unsqueeze(arange(xs.shape[0]), 1), given.lengths), 2)
        xs = concat([xs, cast(active, xs.dtype)], 2)
    state, x, *captured = (Value("input", v.dtype, v.shape) for v in (start, pick(xs, 0, 0), *own))
    acts, width = _activations(node, given, direction), first.shape[0]
    following = _next_state(node, acts, state, narrow(x, 1, 0, width), *captured)
    if active:
        following = where(each("!=", narrow(x, 1, width, 1), 0), following, state)
    order = [Option("Reverse")] if direction == 1 or node.get("direction") == "reverse" else []
    body = LoopBody([state, x, *captured], following)
    loop = Value("scan", x.dtype, (), (start, xs, *own), (body, *order))
    outputs = narrow(part(loop, 1, x.dtype, (xs.shape[0], *start.shape)), 2, 0, given.hidden)
    return where(active, outputs, 0) if active else outputs, part(loop, 0, x.dtype, start.shape)


def _as_scans(node: Node, given: Operands) -> list[Value]:
    outputs, lasts = zip(
        *(_scan_one_way(node, given, d) for d in range(given.directions)), strict=True
    )
    last = stack(lasts, 0)
    if given.lengths:  # an empty sequence gives zeros
        last = where(expand(unsqueeze(each(">", given.lengths, 0), 1), last.shape), last, 0)
    return [stack(outputs, 1), *split(last, 2, len(given.states))]


SHARED = "hidden_size clip layout"
LIMITS = {
    "direction": ["forward", "reverse", "bidirectional"],
    "activations": ["Sigmoid", "Tanh", "Relu"],
}


@op("LSTM", SHARED, only=LIMITS | {"input_forget": [0]})
@op("GRU", f"{SHARED} linear_before_reset", only=LIMITS)
@op("RNN", SHARED, only=LIMITS)
def recurrent(node: Node) -> list[Value]:
    given = _operands(node)
    options = _layer_options(node, given)
    output, *last = _as_scans(node, given) if options is None else _as_layer(node, given, options)
    if node.get("layout"):
        return [transpose(transpose(output, 1, 2), 0, 1), *(transpose(s, 0, 1) for s in last)]
    return [output, *last]
