"""Builds the ops that work on each element. An operand may be a plain number or an extent."""

from typing import Any

from etch_import.errors import require
from etch_import.graph import extents
from etch_import.graph.extents import Shape, product, text
from etch_import.graph.folding import make, uniform
from etch_import.graph.shapes import agree, expand, reshape, same_extents
from etch_import.graph.values import BOOL, DType, Value, constant

_TESTS = {"==", "!=", "<", "<=", ">", ">=", "isnan", "isinf"}
_LOGIC = {"&", "|", "!"}
_FOR_INTEGERS_TOO = _TESTS | {
    *("+", "-", "*", "negate", "abs", "sign", "square", "maximum", "minimum", "clamp", "relu"),
    *("floor", "ceil", "round", "floor_divide", "remainder", "where"),
}
# Operands that leave the other one as it is: on the left, and on the right.
_NEUTRAL = {"+": (0, 0), "-": (None, 0), "*": (1, 1), "/": (None, 1), "&": (1, 1), "|": (0, 0)}
# The ops in whose calls a plain number may stand for a tensor.
TAKE_NUMBERS = _TESTS | {
    *("+", "-", "*", "/", "pow", "atan2", "maximum", "minimum", "clamp", "where"),
    *("floor_divide", "remainder", "leaky_relu", "elu", "pad"),
}


def broadcast_shape(shapes: list[Shape]) -> Shape:
    """Where extents are not proved equal, those of the largest tensor count."""
    rank = max(map(len, shapes))
    by_size = sorted(shapes, key=lambda shape: -sum(extent != 1 for extent in shape))
    columns = zip(*((1,) * (rank - len(shape)) + shape for shape in by_size), strict=True)
    return tuple(agree([e for e in column if e != 1] or [1]) for column in columns)


def fit_to(x: Value, shape: Shape) -> Value:
    """`x`, with extents that broadcast to a shape."""
    require(x.rank <= len(shape), f"{x.shape_text} does not broadcast to {text(list(shape))}")
    tail = shape[len(shape) - x.rank :]
    return same_extents(x, [1 if own == 1 else e for own, e in zip(x.shape, tail, strict=True)])


def _least(x: Value) -> Value:
    """The smallest tensor that broadcasts to `x`."""
    if uniform(x) is not None or (x.op == "constant" and product(x.shape) == 1):
        x = x.args[0] if x.op == "expand" else x
        assert x.data is not None
        return constant(x.data.flat[0], x.dtype)
    return x.args[0] if x.op == "expand" else x


def each(op: str, *operands: Any, options: tuple[Any, ...] = ()) -> Value:
    chosen = operands[1:] if op == "where" else operands
    dtype = next(x.dtype for x in chosen if isinstance(x, Value))
    args = [x if isinstance(x, Value) else constant(x, dtype) for x in operands]
    types = [x.dtype for x in args]
    wanted = [BOOL, dtype, dtype] if op == "where" else [dtype] * len(args)
    require(types == wanted, f"the element types {', '.join(map(str, types))} do not agree")
    if dtype == BOOL:
        require(op in _LOGIC | {"==", "!=", "where"}, "it does not take bool elements")
    else:
        takes = op in _FOR_INTEGERS_TOO or (args[-1].is_real and op not in _LOGIC)
        require(takes, f"it does not take {dtype} elements")
    shape = broadcast_shape([x.shape for x in args])
    args = [_least(fit_to(x, shape)) for x in args]
    if op == "where" and uniform(args[0]) is not None:
        return expand(args[1 if uniform(args[0]) else 2], shape)
    if (
        op in ("<", ">=")
        and uniform(args[1]) == 0
        and not args[0].is_real
        and is_nonnegative(args[0])
    ):
        return expand(constant(op == ">=", BOOL), shape)
    for k, neutral in enumerate(_NEUTRAL.get(op, ())):
        if neutral is not None and uniform(args[k]) == neutral:
            return expand(args[1 - k], shape)
    own = broadcast_shape([x.shape for x in args])
    return expand(make(op, BOOL if op in _TESTS else dtype, own, args, *options), shape)


def cast(x: Value, dtype: DType) -> Value:
    if x.dtype == dtype:
        return x
    if x.op == "expand":
        return expand(cast(x.args[0], dtype), x.shape)
    return make("cast", dtype, x.shape, [x])


def add(a: Any, b: Any) -> Value:
    return each("+", a, b)


def subtract(a: Any, b: Any) -> Value:
    return each("-", a, b)


def multiply(a: Any, b: Any) -> Value:
    return each("*", a, b)


def divide(a: Any, b: Any) -> Value:
    return each("/", a, b)


def where(condition: Value, a: Any, b: Any) -> Value:
    return each("where", condition, a, b)


def scalar(x: Value) -> Value:
    return reshape(x, ())


def is_nonnegative(x: Value, depth: int = 12) -> bool:
    """Whether no element of an integer tensor can be negative, as far as its last ops show."""
    if x.dtype.kind in "ub" or x.op in ("arange", "argmax", "argmin", "argsort"):
        return True
    if x.op in ("constant", "weight") and x.data is not None:
        formulas = x.data.dtype == object
        return (
            all(map(extents.is_nonnegative, x.data.flat)) if formulas else bool((x.data >= 0).all())
        )
    keep_signs = {
        **dict.fromkeys(("reshape", "permute", "expand", "slice", "same_extents"), x.args),
        **dict.fromkeys(("+", "*", "minimum", "floor_divide", "concat", "cumsum"), x.args),
        **dict.fromkeys(("gather", "index_select"), x.args[:1]),
        **dict.fromkeys(("remainder", "where", "clamp"), x.args[1:]),
        "cast": x.args if x.args and x.args[0].dtype.itemsize <= x.dtype.itemsize else (),
    }.get(x.op)
    if not keep_signs or depth == 0 or (x.dtype.itemsize < 4 and x.op in ("+", "*", "cast")):
        return False
    return all(
        is_nonnegative(arg, depth - len(keep_signs) if depth > 3 else 0) for arg in keep_signs
    )
