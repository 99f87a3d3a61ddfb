"""Attention: the product of a softmax of scaled and masked products."""

import math

from etch_import.graph.extents import is_static
from etch_import.graph.folding import make, uniform
from etch_import.graph.layers import attention
from etch_import.graph.pointwise import add, each, where
from etch_import.graph.shapes import reshape, transpose, with_extent
from etch_import.graph.values import Option, Value
from etch_import.patterns.matching import both_ways, times_number

# A number below this absorbs any score, so adding it is the same as putting it in its place.
ABSORBS = -1e30


def _scaled_product(value: Value) -> tuple[Value, float] | None:
    x, scale = times_number(value)
    return (x, scale) if x.op == "matmul" else None


def _scores(value: Value, depth: int = 4) -> tuple[Value, float, Value | None] | None:
    """The product, its scale, and what is then added to it."""
    if found := _scaled_product(value):
        return *found, None
    if depth == 0:
        return None
    for rest, bias in both_ways(value, "+"):
        if rest.shape == value.shape and (inner := _scores(rest, depth - 1)):
            return inner[0], inner[1], add(inner[2], bias) if inner[2] else bias
    for kept in (1, 2) if value.op == "where" else ():
        rest, fill = value.args[kept], value.args[3 - kept]
        hides = uniform(fill) is not None and uniform(fill) < ABSORBS
        if hides and rest.shape == value.shape and (inner := _scores(rest, depth - 1)):
            choices = (inner[2] or 0, fill) if kept == 1 else (fill, inner[2] or 0)
            return inner[0], inner[1], where(value.args[0], *choices)
    return None


def _without_repeated_heads(x: Value) -> Value:
    """Exporters repeat each head of the keys for the queries that share it."""
    if x.op != "reshape" or x.args[0].op != "expand" or x.rank != 4:
        return x
    stretched, source = x.args[0], x.args[0].args[0]
    if stretched.rank != 5 or source.shape != with_extent(stretched.shape, 2, 1):
        return x
    fewer = with_extent(source.shape, 2)
    grouped = is_static(x.shape[1]) and with_extent(fewer, 1) == with_extent(x.shape, 1)
    return reshape(source, fewer) if grouped else x


def _as_bools(mask: Value) -> Value:
    """The same for a mask of zeros and minus infinity."""
    numbers = [uniform(x) for x in mask.args[1:]] if mask.op == "where" else []
    if numbers == [-math.inf, 0]:
        return each("!", mask.args[0])
    return mask.args[0] if numbers == [0, -math.inf] else mask


def _is_causal(mask: Value) -> bool:
    """Whether it hides just the keys after each query, in one of the ways that exporters write."""
    inverted = mask.op == "!"
    mask = mask.args[0] if inverted else mask
    if mask.op == "==" and uniform(mask.args[1]) == 0:  # a triangle of numbers
        inverted, mask = not inverted, mask.args[0]
    elif mask.op == "cast" and not mask.is_real:
        mask = mask.args[0]
    elif mask.is_real:
        return mask.op == "triu" and (*mask.options, uniform(mask.args[0])) == (1, -math.inf)
    if mask.op in ("tril", "triu"):
        hides = ("triu", 1) if inverted else ("tril", 0)
        return (mask.op, *mask.options) == hides and uniform(mask.args[0]) == 1
    if mask.op != "<=" or inverted:
        return False
    keys, queries = (x.args[0] if x.op == "reshape" else x for x in mask.args)
    lines = (*keys.shape, *queries.shape) == (mask.args[0].shape[-1], mask.args[1].shape[-2:][0])
    return keys.op == queries.op == "arange" and lines and mask.args[1].shape[-1:] == (1,)


def simpler_attention(value: Value) -> Value | None:
    if value.op != "scaled_dot_product_attention":
        return None
    q, k, v, *masks = value.args
    fewer = _without_repeated_heads(k), _without_repeated_heads(v)
    k, v = fewer if fewer[0].shape[:-2] == fewer[1].shape[:-2] else (k, v)
    masks, options = list(map(_as_bools, masks)), value.options
    whole = masks and masks[0].shape[-2:] == (q.shape[-2], k.shape[-2])
    if whole and _is_causal(masks[0]) and not value.option("IsCausal"):
        masks, options = [], (Option("IsCausal"), *options)
    operands = [q, k, v, *masks]
    changed = operands != list(value.args)
    return make(value.op, value.dtype, value.shape, operands, *options) if changed else None


def softmax_product(value: Value) -> Value | None:
    if value.op != "matmul":
        return None
    weights, v = value.args
    # Where a query sees no key, exporters replace NaN by the zeros that etch gives.
    if weights.op == "where" and weights.args[0].op == "isnan" and uniform(weights.args[1]) == 0:
        weights = weights.args[2] if weights.args[0].args[0] is weights.args[2] else weights
    if weights.op != "softmax" or weights.options != (weights.rank - 1,):
        return None
    found = _scores(weights.args[0])
    if not found:
        return None
    (q, q_scale), (keys, k_scale) = map(times_number, found[0].args)
    if (
        not 2 <= q.rank == keys.rank == v.rank
        or not q.shape[:-2] == keys.shape[:-2] == v.shape[:-2]
    ):
        return None
    k, scale = transpose(keys), found[1] * q_scale * k_scale
    if not 0 < scale < math.inf:
        return None
    return attention(q, k, v, found[2], scale)


PATTERNS = [softmax_product, simpler_attention]
