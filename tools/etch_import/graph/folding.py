"""Computes the values that need no input of the model, with numbers or with formulas."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import sympy

from etch_import.graph import extents
from etch_import.graph.extents import Extent, Shape, Undecided, is_static
from etch_import.graph.values import BOOL, DOUBLE, REALS, Array, DType, Value, constant

# A result larger than this and than its operands stays an op: `zeros` reads better than a table.
SMALL = 64
# The most elements that are computed here, even where a size depends on them.
LARGE = 2**27


def _exact(number: Any) -> Extent:
    """A real joins a formula only if it has few digits, so that floats would not round."""
    if not isinstance(number, float):
        return number
    if not math.isfinite(number) or Fraction(number).denominator > 1024:
        raise Undecided
    return sympy.Rational(number)


def _ratio(a: Extent, b: Extent) -> Extent:
    result = extents.divide_exactly(a, b) if b == 0 or extents.names_in([b]) else sympy.S(a) / b
    if result is None:
        raise Undecided
    return result


def _floor_divide(a: Extent, b: Extent) -> Extent:
    return extents.floor(_ratio(a, b))


def _truncate(a: Extent) -> Extent:
    low = extents.floor(a)
    if low != a and not extents.grows(low) and not extents.is_nonnegative(low):
        raise Undecided
    return low


# What each op does to one element of each operand: numbers first, then formulas.
_EACH: dict[str, tuple[Callable[..., Any], Callable[..., Any] | None]] = {
    "+": (np.add, lambda a, b: a + b),
    "-": (np.subtract, lambda a, b: a - b),
    "*": (np.multiply, lambda a, b: a * b),
    "/": (np.divide, _ratio),
    "negate": (np.negative, lambda a: -a),
    "square": (np.square, lambda a: a * a),
    "abs": (np.abs, lambda a: -a if extents.is_less(a, 0) else a),
    "floor_divide": (np.floor_divide, _floor_divide),
    "remainder": (np.remainder, lambda a, b: a - b * _floor_divide(a, b)),
    "floor": (np.floor, extents.floor),
    "ceil": (np.ceil, lambda a: -extents.floor(-a)),
    "maximum": (np.maximum, lambda a, b: b if _at_most(a, b) else a),
    "minimum": (np.minimum, lambda a, b: a if _at_most(a, b) else b),
    "==": (np.equal, extents.is_equal),
    "!=": (np.not_equal, lambda a, b: not extents.is_equal(a, b)),
    "<": (np.less, extents.is_less),
    ">": (np.greater, lambda a, b: extents.is_less(b, a)),
    "<=": (np.less_equal, lambda a, b: not extents.is_less(b, a)),
    ">=": (np.greater_equal, lambda a, b: not extents.is_less(a, b)),
    "where": (np.where, lambda chosen, a, b: a if chosen else b),
    "&": (np.logical_and, None),
    "|": (np.logical_or, None),
    "!": (np.logical_not, None),
    "clamp": (lambda x, low, high: np.minimum(np.maximum(x, low), high), None),
    "relu": (lambda x: np.maximum(x, x.dtype.type(0)), None),
    "rsqrt": (lambda x: 1 / np.sqrt(x), None),
    "pow": (np.power, None),
    "round": (np.rint, None),
    **{name: (getattr(np, name), None) for name in ("sqrt", "exp", "log", "sin", "cos", "sign")},
}


def _at_most(a: Extent, b: Extent) -> bool:
    """For a choice of one of the two, where either will do if they are equal."""
    try:
        return not extents.is_less(b, a)
    except Undecided:
        return extents.is_less(a, b)


def _cast(value: Value, x: Array) -> Array:
    if x.dtype != object:
        return x.astype(value.dtype)
    if value.dtype == BOOL:
        return _on_formulas(lambda a: not extents.is_equal(a, 0), [x])
    if value.dtype.itemsize < 4:
        raise Undecided
    return x if value.dtype in REALS else _on_formulas(_truncate, [x])


def _slice(value: Value, x: Array) -> Array:
    axis, start, step = value.options
    if not is_static(start):
        raise Undecided
    return x.take(start + step * np.arange(value.shape[axis]), axis)


def _reduction(function: Callable[..., Any]) -> Callable[[Value, Array], Array]:
    return lambda value, x: np.reshape(function(x, tuple(value.options[0])), value.shape)


def _in_range(indices: Array, extent: int) -> Array:
    if indices.dtype == object or ((indices < 0) | (indices >= extent)).any():
        raise Undecided
    return indices


def _take(x: Array, indices: Array, axis: int) -> Array:
    return x.take(_in_range(indices, x.shape[axis]), axis)


def _gather(value: Value, x: Array, indices: Array) -> Array:
    (axis,) = value.options
    return np.take_along_axis(x, _in_range(indices, x.shape[axis]), axis)


def _scatter(value: Value, x: Array, indices: Array, source: Array) -> Array:
    (axis,) = value.options
    result = x.astype(np.result_type(x, source))
    np.put_along_axis(result, _in_range(indices, x.shape[axis]), source, axis)
    return result


_WHOLE: dict[str, Callable[..., Array]] = {
    "cast": _cast,
    "reshape": lambda value, x: x.reshape(value.shape),
    "permute": lambda value, x: x.transpose(value.options),
    "expand": lambda value, x: np.broadcast_to(x, value.shape),
    "repeat": lambda value, x: np.tile(x, value.options),
    "slice": _slice,
    "concat": lambda value, *parts: np.concatenate(parts, value.options[0]),
    "index_select": lambda value, x, indices: _take(x, indices, value.options[0]),
    "embedding": lambda value, indices, table: _take(table, indices, 0),
    "gather": _gather,
    "scatter": _scatter,
    "arange": lambda value: np.arange(value.shape[0]),
    "sum": _reduction(np.sum),
    "prod": _reduction(np.prod),
}


def _on_formulas(function: Callable[..., Any], operands: list[Array]) -> Array:
    exact = np.frompyfunc(lambda *each: function(*map(_exact, each)), len(operands), 1)
    as_objects = (
        x.astype(DOUBLE if x.dtype in REALS else x.dtype).astype(object) for x in operands
    )
    return np.asarray(exact(*as_objects), object)


def _compute(value: Value, operands: list[Array]) -> Array | None:
    if value.op in _WHOLE:
        return _WHOLE[value.op](value, *operands)
    on_numbers, on_formulas = _EACH[value.op]
    if all(x.dtype != object for x in operands):
        divides_integers = value.op in ("floor_divide", "remainder") and not value.is_real
        return None if divides_integers and not operands[1].all() else on_numbers(*operands)
    return _on_formulas(on_formulas, operands) if on_formulas else None


def _count(shape: Shape) -> float:
    return math.prod(shape) if all(map(is_static, shape)) else math.inf


def known(value: Value) -> Array | None:
    """The elements, if they can be worked out here."""
    if value.data is not None or value.needs_input or _count(value.shape) > LARGE:
        return value.data
    if value.op not in _EACH and value.op not in _WHOLE:
        return None
    operands = [x for x in map(known, value.args) if x is not None]
    try:
        with np.errstate(all="ignore"):
            result = _compute(value, operands) if len(operands) == len(value.args) else None
    except Undecided:
        return None
    if result is not None:
        value.data = constant(result, value.dtype).data
    return value.data


def make(op: str, dtype: DType, shape: Shape, args: list[Value], *options: Any) -> Value:
    """A call, or the constant that it gives."""
    value = Value(op, dtype, shape, tuple(args), options)
    if all(arg.op == "constant" for arg in args):
        limit = reduce(max, (_count(arg.shape) for arg in args), float(SMALL))
        if _count(value.shape) <= limit and known(value) is not None:
            return constant(value.data, dtype)
    return value


def uniform(value: Value) -> Any:
    """The number that every element of a constant has, or else None."""
    while value.op == "expand":
        value = value.args[0]
    data = value.data
    if value.op != "constant" or data is None or data.dtype == object or data.size == 0:
        return None
    first = data.flat[0]
    same = data.size == 1 or (data == first).all()
    return (float(first) if value.is_real else first.item()) if same else None
