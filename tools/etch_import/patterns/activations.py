"""GELU, SiLU and their like."""

import math

import numpy as np
from numpy.polynomial import Polynomial

from etch_import.graph.folding import uniform
from etch_import.graph.pointwise import each
from etch_import.graph.values import Option, Value
from etch_import.patterns.matching import both_ways, is_near, plus_number, scaled_products

# What the gate of each GELU takes, from the constant term up.
GELU_ARGUMENTS = {
    "erf": [0, 0.5**0.5],
    "tanh": [0, math.sqrt(2 / math.pi), 0, 0.044715 * math.sqrt(2 / math.pi)],
}


def _polynomial(value: Value, x: Value, depth: int = 6) -> Polynomial | None:
    if value is x:
        return Polynomial([0, 1])
    if uniform(value) is not None:
        return Polynomial([uniform(value)])
    if depth == 0 or value.op not in ("+", "*", "/", "square", "pow"):
        return None
    a, b = (_polynomial(arg, x, depth - 1) for arg in (value.args[0], value.args[-1]))
    if a is None or b is None:
        return None
    if value.op in ("+", "*", "square"):
        return a + b if value.op == "+" else a * b
    number = uniform(value.args[1])
    if value.op == "/":
        return a / number if number else None
    return a**3 if number == 3 else None


def gelu(value: Value) -> Value | None:
    for x, gate, factor in scaled_products(value):
        curve, shift = plus_number(gate)
        if factor != 0.5 or shift != 1 or curve.op not in GELU_ARGUMENTS:
            continue
        with np.errstate(all="ignore"):
            found, wanted = _polynomial(curve.args[0], x), GELU_ARGUMENTS[curve.op]
        coefficients = [] if found is None else np.asarray(found.coef, float).tolist()
        pairs = zip(coefficients, wanted, strict=False)
        if len(coefficients) == len(wanted) and all(is_near(a, b, x) for a, b in pairs):
            options = (Option("TanhApproximation"),) if curve.op == "tanh" else ()
            return each("gelu", x, options=options)
    return None


def gated(value: Value) -> Value | None:
    for x, gate in both_ways(value, "*"):
        if gate.op in ("sigmoid", "hardsigmoid") and gate.args[0] is x:
            return each("silu" if gate.op == "sigmoid" else "hardswish", x)
        if gate.op == "tanh" and gate.args[0].op == "softplus" and gate.args[0].args[0] is x:
            return each("mish", x)
        if gate is x:
            return each("square", x)
    return None


def reciprocal_root(value: Value) -> Value | None:
    if value.op == "/" and uniform(value.args[0]) == 1 and value.args[1].op == "sqrt":
        return each("rsqrt", value.args[1].args[0])
    if value.op == "pow" and uniform(value.args[1]) in (-0.5, 0.5):
        return each("rsqrt" if uniform(value.args[1]) < 0 else "sqrt", value.args[0])
    return None


PATTERNS = [gelu, gated, reciprocal_root]
