"""Builds products, norms and attention."""

import math
from collections.abc import Sequence

import numpy as np

from etch_import.errors import require
from etch_import.graph.extents import is_static
from etch_import.graph.folding import make, uniform
from etch_import.graph.pointwise import broadcast_shape, fit_to
from etch_import.graph.shapes import agree, match_axis, reshape, same_extents, transpose
from etch_import.graph.values import Option, Value


def short(number: float) -> float:
    """The shortest decimal that gives the same `float`, as the model's author wrote it."""
    return float(str(np.float32(number)))


def check_reals(*operands: Value) -> None:
    types = {x.dtype for x in operands}
    require(len(types) == 1, f"the element types {', '.join(sorted(map(str, types)))} do not agree")
    require(operands[0].is_real, f"it does not take {operands[0].dtype} elements")


def is_stored(x: Value) -> bool:
    """Whether it is a weight, perhaps with its axes rearranged."""
    return x.op == "weight" or (x.op in ("reshape", "permute") and is_stored(x.args[0]))


def linear(x: Value, weight: Value, *bias: Value) -> Value:
    check_reals(x, weight, *bias)
    if x.op == "reshape" and x.args[0].shape[-1:] == x.shape[-1:] and x.args[0].rank > x.rank:
        return reshape(linear(x.args[0], weight, *bias), (*x.shape[:-1], weight.shape[0]))
    x = match_axis(x, -1, weight.shape[1])
    return make("linear", x.dtype, (*x.shape[:-1], weight.shape[0]), [x, weight, *bias])


def matmul(a: Value, b: Value) -> Value:
    check_reals(a, b)
    if b.rank == 2 and is_stored(b):
        return linear(a, transpose(b))
    inner = agree([a.shape[a.axis(-1)], b.shape[b.axis(-2 if b.rank > 1 else 0)]])
    batch = broadcast_shape([a.shape[:-2], b.shape[:-2]])
    rows, columns = a.shape[-2:-1], b.shape[-1:] if b.rank > 1 else ()

    def fitted(x: Value, *matrix: object) -> Value:
        own = x.shape[:-2]
        outer = [
            1 if e == 1 else t for e, t in zip(own, batch[len(batch) - len(own) :], strict=True)
        ]
        return same_extents(x, (*outer, *matrix))

    operands = [fitted(a, *rows, inner), fitted(b, inner, *columns)]
    return make("matmul", a.dtype, (*batch, *rows, *columns), operands)


def eps_option(eps: float, usual: float | None = 1e-5) -> list[Option]:
    return [] if short(eps) == usual else [Option("Eps", (short(eps),))]


def trailing_norm(op: str, x: Value, count: int, eps: float) -> Value:
    """A `layer_norm` or an `rms_norm` of the last axes. A pattern adds its weight and bias."""
    check_reals(x)
    size = [Option("Size", x.shape[-count:])] if count > 1 else []
    return make(op, x.dtype, x.shape, [x], *size, *eps_option(eps, 1e-5 if op[0] == "l" else None))


def channel_norm(op: str, x: Value, vectors: Sequence[Value], *options: object) -> Value:
    """A norm whose weights have an element for each channel."""
    check_reals(x, *vectors)
    if vectors:
        x = match_axis(x, 1, agree([x.shape[x.axis(1)], *(v.shape[v.axis(0)] for v in vectors)]))
    vectors = [same_extents(vector, x.shape[1:2]) for vector in vectors]
    if len(vectors) == 2 and [uniform(vector) for vector in vectors] == [1, 0]:
        vectors = []
    return make(op, x.dtype, x.shape, [x, *vectors], *options)


def attention(
    q: Value, k: Value, v: Value, mask: Value | None, scale: float | None, causal: bool = False
) -> Value:
    """The three have the same leading axes, except that keys and values may have fewer heads."""
    check_reals(q, k, v)
    features = q.shape[-1]
    usual = scale is None or (
        is_static(features) and features > 0 and math.isclose(scale, features**-0.5, rel_tol=3e-7)
    )
    options = [Option("IsCausal")] if causal else []
    options += [] if usual or scale is None else [Option("Scale", (short(scale),))]
    masks = [fit_to(mask, (*q.shape[:-1], k.shape[-2]))] if mask else []
    shape = (*q.shape[:-1], v.shape[-1])
    return make("scaled_dot_product_attention", q.dtype, shape, [q, k, v, *masks], *options)
