"""Norms, and the weights and biases that follow a norm or a product."""

from collections.abc import Iterator

from etch_import.graph.extents import Shape, is_static, product
from etch_import.graph.folding import make, uniform
from etch_import.graph.layers import channel_norm, is_stored, linear, short, trailing_norm
from etch_import.graph.shapes import reshape
from etch_import.graph.values import Option, Value
from etch_import.patterns.matching import both_ways, plus_number


def _over_root(value: Value) -> Iterator[tuple[Value, Value]]:
    """`value` as one over the square root of another."""
    if value.op == "/" and value.args[1].op == "sqrt":
        yield value.args[0], value.args[1].args[0]
    for x, factor in both_ways(value, "*"):
        if factor.op == "rsqrt":
            yield x, factor.args[0]


def _averaged_axes(mean: Value) -> int:
    """How many last axes a mean runs over and keeps, or 0 if it is anything else."""
    if mean.op != "mean" or not mean.options[1]:
        return 0
    return len(mean.options[0]) if mean.options[0][0] + len(mean.options[0]) == mean.rank else 0


def norm_of_last_axes(value: Value) -> Value | None:
    for x, under_root in _over_root(value):
        mean, eps = plus_number(under_root)
        count = _averaged_axes(mean)
        if not count or mean.args[0].op != "square" or mean.args[0].args[0] is not x or eps < 0:
            continue
        if x.op == "-" and _averaged_axes(x.args[1]) == count and x.args[1].args[0] is x.args[0]:
            return trailing_norm("layer_norm", x.args[0], count, eps)
        return trailing_norm("rms_norm", x, count, eps)
    return None


def unit_length(value: Value) -> Value | None:
    if value.op != "/" or value.args[1].op != "maximum":
        return None
    x, (length, eps) = value.args[0], value.args[1].args
    total = length.args[0] if length.op == "sqrt" else length
    if length.op != "sqrt" or total.op != "sum" or (uniform(eps) or 0) <= 0:
        return None
    (axes, kept), (squares,) = total.options, total.args
    if len(axes) > 1 or not kept or squares.op != "square" or squares.args[0] is not x:
        return None
    options = [] if short(uniform(eps)) == 1e-12 else [Option("Eps", (short(uniform(eps)),))]
    return make("normalize", x.dtype, x.shape, [x], axes[0], *options)


def _as_vector(x: Value, shape: Shape, ones_after: int = 0) -> Value | None:
    """A stored tensor that broadcasts as one of this shape does, so many axes from the end."""
    wanted = (*shape, *[1] * ones_after)
    fits = x.shape[-len(wanted) :] == wanted and product(x.shape) == product(shape)
    return reshape(x, shape) if is_stored(x) and fits else None


def affine_part(value: Value) -> Value | None:
    for x, other in both_ways(value, value.op) if value.op in ("+", "*") else ():
        inner = x.args[0] if x.op == "reshape" else x
        if (value.op, inner.op, len(inner.args)) == ("+", "linear", 2):
            bias = _as_vector(other, inner.shape[-1:]) if x.shape[-1:] == inner.shape[-1:] else None
            if bias:
                return reshape(linear(inner.args[0], inner.args[1], bias), x.shape)
        next_part, vector = (value.op, x.op, len(x.args)), None
        if x.op.startswith("conv") and next_part == ("+", x.op, 2):
            vector = _as_vector(other, x.shape[1:2], x.rank - 2)
        if next_part in (("*", "layer_norm", 1), ("*", "rms_norm", 1), ("+", "layer_norm", 2)):
            size = x.option("Size")
            vector = _as_vector(other, size.numbers if size else x.shape[-1:])
        if vector:
            return make(x.op, x.dtype, x.shape, [*x.args, vector], *x.options)
    return None


def groups_as_instances(value: Value) -> Value | None:
    """PyTorch exports a group norm as an instance norm of [batch, groups, the rest]."""
    norm = value.args[0] if value.op == "reshape" else value
    if (
        norm is value
        or norm.op != "instance_norm"
        or len(norm.args) > 1
        or norm.args[0].op != "reshape"
    ):
        return None
    x, groups = norm.args[0].args[0], norm.shape[1]
    if x.shape != value.shape or not 2 <= x.rank <= 7 or x.shape[0] != norm.shape[0]:
        return None
    if not (is_static(groups) and is_static(x.shape[1]) and groups and x.shape[1] % groups == 0):
        return None
    return channel_norm("group_norm", x, [], groups, *norm.options)


def affine_group_norm(value: Value) -> Value | None:
    for scaled, shift in both_ways(value, "+"):
        for norm, scale in both_ways(scaled, "*"):
            if norm.op == "group_norm" and len(norm.args) == 1:
                weight, bias = (
                    _as_vector(v, norm.shape[1:2], norm.rank - 2) for v in (scale, shift)
                )
                if weight and bias:
                    return channel_norm(norm.op, norm.args[0], [weight, bias], *norm.options)
    return None


PATTERNS = [norm_of_last_axes, unit_length, affine_part, groups_as_instances, affine_group_norm]
