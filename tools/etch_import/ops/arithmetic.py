"""Arithmetic, logic and conversions of each element."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from etch_import.errors import require
from etch_import.graph import extents
from etch_import.graph.folding import known, uniform
from etch_import.graph.pointwise import (
    add,
    cast,
    divide,
    each,
    is_nonnegative,
    multiply,
    scalar,
    subtract,
    where,
)
from etch_import.graph.shapes import along, expand, full
from etch_import.graph.values import BOOL, DOUBLE, FLOAT, Value, constant, weight
from etch_import.onnx_file.reading import element_type
from etch_import.ops.registry import Node, declare, op

SAME_IN_ETCH = {
    **{"Add": "+", "Sub": "-", "Mul": "*", "Neg": "negate", "And": "&", "Or": "|", "Not": "!"},
    **{"Equal": "==", "Xor": "!=", "Less": "<", "LessOrEqual": "<=", "Greater": ">"},
    **{"GreaterOrEqual": ">=", "Where": "where", "IsNaN": "isnan"},
    **{name: name.lower() for name in ("Abs", "Ceil", "Cos", "Erf", "Exp", "Floor", "Log")},
    **{name: name.lower() for name in ("Round", "Sign", "Sin", "Sqrt", "Tanh")},
}
declare(" ".join(SAME_IN_ETCH), lambda node: each(SAME_IN_ETCH[node.op], *node.given))


def _cosine_of_arcsine(x: Value) -> Value:
    return each("sqrt", multiply(subtract(1, x), add(1, x)))


def _asinh(x: Value) -> Value:
    size = each("abs", x)
    excess = divide(size, add(divide(1, size), each("sqrt", add(1, each("pow", size, -2)))))
    tiny = each("<", size, 1e-4)
    return where(tiny, x, multiply(each("sign", x), each("log1p", add(size, excess))))


FORMULAS: dict[str, Callable[[Value], Value]] = {
    "Identity": lambda x: x,
    "Reciprocal": lambda x: divide(1, x),
    "Tan": lambda x: divide(each("sin", x), each("cos", x)),
    "Atan": lambda x: each("atan2", x, 1),
    "Asin": lambda x: each("atan2", x, _cosine_of_arcsine(x)),
    "Acos": lambda x: each("atan2", _cosine_of_arcsine(x), x),
    "Sinh": lambda x: multiply(subtract(each("expm1", x), each("expm1", each("negate", x))), 0.5),
    "Cosh": lambda x: multiply(add(each("exp", x), each("exp", each("negate", x))), 0.5),
    "Asinh": _asinh,
    "Acosh": lambda x: each(
        "log", add(x, multiply(each("sqrt", subtract(x, 1)), each("sqrt", add(x, 1))))
    ),
    "Atanh": lambda x: multiply(subtract(each("log1p", x), each("log1p", each("negate", x))), 0.5),
}
declare(" ".join(FORMULAS), lambda node: FORMULAS[node.op](node[0]))


@op("Max Min Sum Mean")
def combine(node: Node) -> Value:
    name = {"Max": "maximum", "Min": "minimum"}.get(node.op, "+")
    total = reduce(lambda a, b: each(name, a, b), node.given)
    return divide(total, len(node.given)) if node.op == "Mean" else total


def _serving_as_size(exact: Value, usual: Value) -> Value:
    """`exact`, which equals a formula of extents except for an input that is too small."""
    if known(exact) is None and (formulas := known(usual)) is not None:
        exact.data = formulas
    return exact


@op("Div")
def div(node: Node) -> Value:
    a, b = node[0], node[1]
    if a.is_real:
        return divide(a, b)
    low = each("floor_divide", a, b)
    if is_nonnegative(a) and is_nonnegative(b):
        return low
    # Integers round towards 0.
    inexact = each("!=", each("remainder", a, b), 0)
    result = add(low, cast(each("&", inexact, each("<", low, 0)), a.dtype))
    # As a size, the quotient is negative only for an input that is too small, or never.
    formulas = known(low)
    rises = formulas is not None and not any(extents.is_nonnegative(-e) for e in formulas.flat)
    return _serving_as_size(result, low) if rises else result


@op("Mod", "fmod")
def mod(node: Node) -> Value:
    a, b = node[0], node[1]
    if not node.get("fmod") or (not a.is_real and is_nonnegative(a) and is_nonnegative(b)):
        result = each("remainder", a, b)
        # `roll` counts from the end so. On too short an axis, its slices throw.
        from_end = not a.is_real and (uniform(a) or 0) < 0 and is_nonnegative(b)
        return _serving_as_size(result, add(a, b)) if from_end else result
    size = each("remainder", each("abs", a), each("abs", b))
    return where(each("<", a, 0), each("negate", size), size)


@op("Pow")
def power(node: Node) -> Value:
    base, exponent = node[0], node[1]
    if uniform(exponent) == 2 and exponent.rank == 0:
        return each("square", base)
    if base.is_real:
        return each("pow", base, cast(exponent, base.dtype))
    result = each("pow", cast(base, DOUBLE), cast(exponent, DOUBLE))
    # A whole result must not come out just below itself.
    whole = each("round", result)
    near = each("<=", each("abs", subtract(result, whole)), multiply(each("abs", whole), 1e-14))
    return cast(where(near, whole, result), base.dtype)


@op("IsInf", "detect_negative detect_positive")
def is_inf(node: Node) -> Value:
    x, negative, positive = node[0], node.get("detect_negative"), node.get("detect_positive")
    if negative and positive:
        return each("isinf", x)
    if negative or positive:
        return each("==", x, math.inf if positive else -math.inf)
    return full(x.shape, False, BOOL)


@op("Clip", "min max")
def clip(node: Node) -> Value:
    x = node[0]
    low, high = (
        scalar(node[k]) if node.optional(k) else node.get(name)
        for k, name in ((1, "min"), (2, "max"))
    )
    if low is not None and high is not None:
        numbers = [uniform(v) if isinstance(v, Value) else v for v in (low, high)]
        if numbers == [0, 6]:
            return each("relu6", x) if x.is_real else each("clamp", x, low, high)
        if None not in numbers and numbers[0] <= numbers[1]:
            return each("clamp", x, low, high)
    x = x if low is None else each("maximum", x, low)
    return x if high is None else each("minimum", x, high)


# The further attributes concern only reals of 8 bits.
@op("Cast CastLike", "to saturate round_mode")
def convert(node: Node) -> Value:
    return cast(node[0], element_type(node.get("to")) if node.op == "Cast" else node[1].dtype)


@op("Dropout", "ratio seed", fixed=(2,), note="for inference")
def dropout(node: Node) -> list[Value]:
    x = node[0]
    trains = any(node.numbers(2) or ())
    drops = not node.optional(1) or uniform(node[1]) != 0
    require(not trains or not drops, "training_mode is not supported; export for inference")
    return [x, full(x.shape, 1, BOOL if node.version >= 10 else x.dtype)]


def _for_each_channel(node: Node, k: int) -> Value:
    require(node[k].rank <= 1, "scales in blocks are not supported")
    if node[k].shape in ((), (1,)):
        return scalar(node[k])
    return along(node[k], node[0].axis(node.get("axis", 1)), node[0].rank)


@op("QuantizeLinear", "axis saturate output_dtype", only={"block_size": [0], "precision": [0]},
    note="computed in reals")  # fmt: skip
def quantize(node: Node) -> Value:
    dtype = node[2].dtype if node.optional(2) else element_type(node.get("output_dtype") or 2)
    require(dtype.kind in "iu" and dtype.itemsize == 1, f"it does not give {dtype} elements")
    scale = _for_each_channel(node, 1)
    whole = cast(each("round", cast(divide(cast(node[0], scale.dtype), scale), scale.dtype)), FLOAT)
    if node.optional(2):
        whole = add(whole, cast(_for_each_channel(node, 2), FLOAT))
    return cast(each("clamp", whole, np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)


@op("DequantizeLinear", "axis output_dtype", only={"block_size": [0]}, note="computed in reals")
def dequantize(node: Node) -> Value:
    zero = _for_each_channel(node, 2) if node.optional(2) else constant(0)
    steps = subtract(cast(node[0], FLOAT), cast(zero, FLOAT))
    result = multiply(steps, cast(_for_each_channel(node, 1), FLOAT))
    dtype = element_type(node.get("output_dtype")) if node.get("output_dtype") else node[1].dtype
    result = expand(cast(result, dtype), node[0].shape)
    stored = known(result) if node[0].op == "constant" and result.rank > 0 else None
    return result if stored is None else weight(stored, node[0].name)
