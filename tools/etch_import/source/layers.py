"""The ops that have a layer in `etch::nn`, and that layer's type and tensors."""

from dataclasses import dataclass
from typing import Any

from etch_import.graph.values import DOUBLE, FLOAT, REALS, Option, Value

RECURRENT = ("lstm", "gru", "rnn")


@dataclass(frozen=True)
class Layer:
    kind: str  # the name of its member, if the model gives none
    template: str
    options: list[Any]
    operands: list[Value]  # of the call
    tensors: dict[str, Value]


def _size(name: str, extents: tuple[int, ...], one_for_all: bool) -> object:
    alike = len(extents) == 1 or (one_for_all and len(set(extents)) == 1)
    return extents[0] if alike else f"{name}<{', '.join(map(str, extents))}>{{}}"


def _convolution(value: Value) -> tuple[str, list[Any]]:
    transposed = "Transpose" if "transpose" in value.op else ""
    kernel = _size("Kernel", value.args[1].shape[2:], one_for_all=True)
    channels = [value.args[0].shape[1], value.shape[1]]
    return f"Conv{transposed}{value.op[-2:]}", [*channels, kernel, *value.options]


def _recurrent(value: Value) -> Layer:
    count, *options = value.options
    each = (2 if value.option("NoBias") else 4) * (2 if value.option("nn::Bidirectional") else 1)
    operands, weights = list(value.args[: -count * each]), value.args[-count * each :]
    tensors = {weight.name: weight for weight in weights}
    sizes = [tensors[name].shape[1] for name in ("weight_ih_l0", "weight_hh_l0")]
    layers = [Option("nn::Layers", (count,))] if count > 1 else []
    return Layer(
        value.op, f"nn::{value.op.upper()}", [*sizes, *layers, *options], operands, tensors
    )


def _has_numbers(x: Value) -> bool:
    return x.op in ("weight", "constant") and x.data is not None and x.data.dtype != object


def layer_of(value: Value) -> Layer | None:
    """None unless the op has a layer, and the file has its weights."""
    if value.op in RECURRENT:
        return _recurrent(value)
    stored = value.args[1:]
    if not any(arg.op == "weight" for arg in stored) or not all(map(_has_numbers, stored)):
        return None
    shape, names = stored[0].shape, ["weight", "bias"]
    unbiased = [] if len(stored) > 1 else [Option("NoBias")]
    eps = list(filter(None, [value.option("Eps")]))
    if value.op == "linear":
        kind, name, options = "linear", "Linear", [shape[1], shape[0], *unbiased]
    elif value.op.startswith("conv"):
        kind, (name, options) = "conv", _convolution(value)
        options += unbiased
    elif value.op == "embedding" and stored[0].trainable and value.dtype in (FLOAT, DOUBLE):
        kind, name, options = "embedding", "Embedding", list(shape)
    elif value.op == "layer_norm":
        kind, name, options = "norm", "LayerNorm", [_size("Size", shape, False), *eps, *unbiased]
    elif value.op == "rms_norm":
        kind, name, options = "norm", "RMSNorm", [_size("Size", shape, False), *eps]
    elif value.op == "group_norm":
        kind, name, options = "norm", "GroupNorm", [value.options[0], shape[0], *eps]
    elif value.op == "instance_norm":
        kind, name, options = "norm", "InstanceNorm", [shape[0], *eps, Option("nn::Affine")]
    elif value.op == "batch_norm":
        kind, name, options = "norm", "BatchNorm", [shape[0], *eps]
        names = ["running_mean", "running_var", *names]
    elif value.op == "prelu":
        kind, name, options = "prelu", "PReLU", [shape[0]]
    else:
        return None
    return Layer(
        kind, f"nn::{name}", options, [value.args[0]], dict(zip(names, stored, strict=False))
    )


def element_option(value: Value) -> list[str]:
    return [] if value.dtype == FLOAT else [REALS[value.dtype]]
