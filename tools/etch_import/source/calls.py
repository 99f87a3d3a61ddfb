"""Chooses the function and the template arguments that a person would write for an op."""

from typing import Any, TypeAlias

from etch_import.graph.axes import REDUCTIONS
from etch_import.graph.extents import Extent, Shape, divide_up, is_name, is_static, product, tidy
from etch_import.graph.folding import uniform
from etch_import.graph.layers import short
from etch_import.graph.values import ELEMENTS, Option, Value

Call: TypeAlias = tuple[str, list[Any]]


def _with_open_extent(shape: Shape) -> list[Extent]:
    """-1 in place of the longest formula."""
    formulas = [e for e in shape if not is_static(e) and not is_name(e)]
    if not formulas or 0 in shape:
        return list(shape)
    longest = shape.index(max(formulas, key=lambda formula: len(str(formula))))
    return [-1 if axis == longest else extent for axis, extent in enumerate(shape)]


def _joined_run(fewer: Shape, more: Shape) -> int | None:
    """The axis of `fewer` that is the product of neighbours in `more`, if the rest agree."""
    extra = len(more) - len(fewer)
    for axis in reversed(range(len(fewer)) if extra > 0 else ()):
        joined = (*more[:axis], product(more[axis : axis + extra + 1]), *more[axis + extra + 1 :])
        if joined == fewer:
            return axis
    return None


def _reshape(old: Shape, new: Shape) -> Call:
    for name, fewer, more in ("unsqueeze", old, new), ("squeeze", new, old):
        for place in range(len(more)):
            if more == (*fewer[:place], 1, *fewer[place:]):
                return name, [place]
    extra = abs(len(old) - len(new))
    if (axis := _joined_run(new, old)) is not None:
        return "flatten", [axis] if axis == len(new) - 1 else [axis, axis + extra]
    if (axis := _joined_run(old, new)) is not None and 1 not in new[axis : axis + extra + 1]:
        return "unflatten", [axis, *_with_open_extent(new[axis : axis + extra + 1])]
    return "reshape", _with_open_extent(new)


def _permute(order: tuple[int, ...]) -> Call:
    moved = [axis for axis, source in enumerate(order) if axis != source]
    if moved == [len(order) - 2, len(order) - 1]:
        return "transpose", []
    return ("transpose", moved) if len(moved) == 2 else ("permute", list(order))


def _slice(value: Value) -> Call:
    axis, start, step = value.options
    size, count = value.args[0].shape[axis], value.shape[axis]
    if (step, count) == (-1, size):
        return "flip", [axis]

    def written(cell: Extent) -> Extent:
        from_end = tidy(cell - size)
        return from_end if not is_static(size) and is_static(from_end) and from_end < 0 else cell

    if count == divide_up(tidy(size - start if step > 0 else start + 1), abs(step)):
        return "slice", [axis, written(start), *(["to_end", step] if step != 1 else [])]
    stop = tidy(start + (count - 1) * step + (1 if step > 0 else -1))
    return "slice", [axis, written(start), written(stop), *([step] if step != 1 else [])]


def call_of(value: Value) -> Call:
    if value.op == "reshape":
        return _reshape(value.args[0].shape, value.shape)
    if value.op == "permute":
        return _permute(value.options)
    if value.op == "slice":
        return _slice(value)
    if value.op == "expand":
        return "expand", list(value.shape)
    if value.op == "cast":
        return "cast", [ELEMENTS[value.dtype]]
    if value.op in REDUCTIONS:
        return value.op, [*value.options[0], *(["keep_dims"] if value.options[1] else [])]
    if value.op in ("softmax", "log_softmax") and value.options == (value.rank - 1,):
        return value.op, [-1]
    if value.op in ("layer_norm", "rms_norm") and len(value.args) > 1:  # the weight has the Size
        return value.op, [o for o in value.options if o is not value.option("Size")]
    return value.op, list(value.options)


PLAIN_LAYERS = {
    name.lower(): name
    for name in (
        *("ReLU", "ReLU6", "SiLU", "Sigmoid", "Tanh"),
        *("Softplus", "Hardsigmoid", "Hardswish", "Mish"),
    )
}


def weightless_layer(value: Value) -> Call | None:
    """The layer that does the same to the first operand, for a place in an `nn::Sequential`."""
    name, options = call_of(value)
    if name in PLAIN_LAYERS:
        return f"nn::{PLAIN_LAYERS[name]}", []
    if name == "gelu":
        return ("nn::GELU", options) if options else ("nn::GELU<>", [])
    if name in ("leaky_relu", "elu") and value.dtype.itemsize <= 4 and uniform(value.args[1]):
        slope = short(uniform(value.args[1]))
        return "nn::LeakyReLU" if name == "leaky_relu" else "nn::ELU", [slope]
    if name[:-2] in ("max_pool", "avg_pool") and not isinstance(options[0], Option):
        return f"nn::{name[:3].capitalize()}Pool{name[-2:]}", options
    if (name, options, value.rank) == ("mean", [2, 3, "keep_dims"], 4):
        return "nn::AdaptiveAvgPool2d", [1]
    if (name, options) == ("flatten", [1]):
        return "nn::Flatten<>", []
    return ("nn::PixelShuffle", options) if name == "pixel_shuffle" else None
