"""Takes values apart, whichever way round their operands were written."""

import math
from collections.abc import Iterator

from etch_import.graph.folding import uniform
from etch_import.graph.values import FLOAT, Value


def both_ways(value: Value, op: str) -> Iterator[tuple[Value, Value]]:
    if value.op == op:
        yield value.args[0], value.args[1]
        yield value.args[1], value.args[0]


def is_near(number: float | None, wanted: float, like: Value) -> bool:
    """As near as a constant that was written with a few digits, or rounded to 16 bits."""
    tolerance = 1e-3 if like.dtype.itemsize == 2 else 1e-6 if like.dtype == FLOAT else 1e-12
    return number is not None and math.isclose(number, wanted, rel_tol=tolerance)


def plus_number(value: Value) -> tuple[Value, float]:
    """`value` as another one plus a number."""
    for x, other in both_ways(value, "+"):
        if uniform(other) is not None:
            return x, uniform(other)
    return value, 0


def times_number(value: Value) -> tuple[Value, float]:
    """`value` as another one times a number."""
    if value.op == "/" and uniform(value.args[1]):
        return value.args[0], 1 / uniform(value.args[1])
    for x, other in both_ways(value, "*"):
        if uniform(other) is not None:
            return x, uniform(other)
    return value, 1


def scaled_products(value: Value) -> Iterator[tuple[Value, Value, float]]:
    """The ways in which `value` is the product of two others and a number."""
    inner, outer = times_number(value)
    for a, b in both_ways(inner, "*"):
        yield a, b, outer
        for first, second in (times_number(a), (b, 1)), ((a, 1), times_number(b)):
            yield first[0], second[0], outer * first[1] * second[1]
