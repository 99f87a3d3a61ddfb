"""Convolutions and pools."""

import math
from dataclasses import dataclass, replace

from etch_import.errors import require
from etch_import.graph.axes import pad, reduce
from etch_import.graph.extents import Extent, Shape, divide, divide_up, is_static, tidy
from etch_import.graph.folding import make
from etch_import.graph.layers import check_reals
from etch_import.graph.pointwise import cast, each, multiply
from etch_import.graph.shapes import full, match_axis, same_extents
from etch_import.graph.values import FLOAT, Option, Value, per_axis
from etch_import.ops.registry import Node, op

WINDOW = "kernel_shape strides dilations pads"
AUTO_PAD = {"auto_pad": ["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]}


@dataclass(frozen=True)
class Window:
    """Each list has a number for each spatial axis."""

    kernel: list[int]
    strides: list[int]
    dilations: list[int]
    before: list[Extent]
    after: list[Extent]

    def span(self, axis: int) -> int:
        return (self.kernel[axis] - 1) * self.dilations[axis] + 1

    def shape_from(self, x: Value, channels: Extent) -> Shape:
        counts = [
            divide(tidy(e + self.before[a] + self.after[a] - self.span(a)), self.strides[a]) + 1
            for a, e in enumerate(x.shape[2:])
        ]
        require(all(c > 0 for c in counts if is_static(c)), "the window is larger than its input")
        return (x.shape[0], channels, *counts)

    def padding_options(self) -> list[Option]:
        if self.before == self.after:
            return per_axis("Padding", self.before, 0)
        return per_axis("PadBefore", self.before, 0) + per_axis("PadAfter", self.after, 0)

    def padded(self, x: Value, fill: float = 0) -> Value:
        return pad(x, [0, 0, *self.before], [0, 0, *self.after], fill)

    def without_padding(self) -> "Window":
        return replace(self, before=[0] * len(self.kernel), after=[0] * len(self.kernel))

    def with_margins(self, totals: list[Extent], more_after: bool) -> "Window":
        less = [divide(total, 2) for total in totals]
        more = [tidy(total - half) for total, half in zip(totals, less, strict=True)]
        return replace(
            self, before=less if more_after else more, after=more if more_after else less
        )


def _given_window(node: Node, kernel: list[int]) -> Window:
    axes = node[0].rank - 2
    require(1 <= axes <= 3, "etch has windows of 1 to 3 axes")
    explicit = node.get("auto_pad") == "NOTSET"
    pads = (explicit and node.get("pads")) or [0] * 2 * axes
    strides, dilations = (node.get(name) or [1] * axes for name in ("strides", "dilations"))
    lengths = [len(kernel), len(strides), len(dilations), len(pads) / 2]
    require(lengths == [axes] * 4, "an attribute lacks a number for some spatial axis")
    require(all(map(is_static, kernel)), "the kernel's extents must be fixed")
    require(min(kernel + strides + dilations) > 0 <= min(pads), "an attribute is too small")
    return Window(kernel, strides, dilations, pads[:axes], pads[axes:])


def _sliding_window(node: Node, kernel: list[int]) -> Window:
    window = _given_window(node, kernel)
    if not node.get("auto_pad").startswith("SAME"):
        return window
    totals = []
    for axis, (extent, stride) in enumerate(zip(node[0].shape[2:], window.strides, strict=True)):
        span = window.span(axis)
        total = tidy((divide_up(extent, stride) - 1) * stride + span - extent)
        plain = is_static(total) or span == 1
        require(plain or span >= stride, "auto_pad with gaps between windows needs --extent")
        totals.append((max(total, 0) if is_static(total) else 0) if plain else total)
    return window.with_margins(totals, node.get("auto_pad") == "SAME_UPPER")


def _conv_options(window: Window, groups: Extent) -> list[Option]:
    return [
        *per_axis("Stride", window.strides, 1),
        *window.padding_options(),
        *per_axis("Dilation", window.dilations, 1),
        *per_axis("Groups", [groups], 1),
    ]


def _convolve(x: Value, weight: Value, bias: list[Value], window: Window, groups: Extent) -> Value:
    shape = window.shape_from(x, weight.shape[0])
    options = _conv_options(window, groups)
    return make(f"conv{x.rank - 2}d", x.dtype, shape, [x, weight, *bias], *options)


def _check_weight(node: Node) -> None:
    check_reals(*node.given)
    groups, weight = node.get("group"), node[1]
    require(weight.rank == node[0].rank > 2, "the weight needs as many axes as the input")
    divides = groups == 1 or (groups > 0 and tidy(weight.shape[0] % groups) == 0)
    require(divides, "the groups do not divide the channels")
    kernel = node.get("kernel_shape", list(weight.shape[2:]))
    require(kernel == list(weight.shape[2:]), "kernel_shape is not the weight's")


@op("Conv", f"{WINDOW} group", only=AUTO_PAD)
def conv(node: Node) -> Value:
    _check_weight(node)
    weight, groups = node[1], node.get("group")
    x = match_axis(node[0], 1, weight.shape[1] * groups)
    bias = [same_extents(given, weight.shape[:1]) for given in node.given[2:]]
    return _convolve(x, weight, bias, _sliding_window(node, list(weight.shape[2:])), groups)


@op("ConvTranspose", f"{WINDOW} group output_padding output_shape", only=AUTO_PAD)
def conv_transpose(node: Node) -> Value:
    _check_weight(node)
    weight, groups = node[1], node.get("group")
    x = match_axis(node[0], 1, weight.shape[0])
    window = _given_window(node, list(weight.shape[2:]))
    axes = range(x.rank - 2)
    extra = node.get("output_padding") or [0 for _ in axes]
    whole = [(x.shape[2 + a] - 1) * window.strides[a] + window.span(a) + extra[a] for a in axes]
    wanted = (node.get("output_shape") or [])[-len(axes) :]
    if not wanted and node.get("auto_pad").startswith("SAME"):
        wanted = [x.shape[2 + a] * window.strides[a] for a in axes]
    if wanted:
        totals = [tidy(whole[a] - wanted[a]) for a in axes]
        require(all(map(is_static, totals)), "output_shape needs a fixed input; give --extent")
        # ONNX Runtime and ONNX's reference differ on where further cells go, except for one.
        require(min(totals) >= (-1 if node.get("output_shape") else 0), "its result is too short")
        extra = [extra[a] - min(totals[a], 0) for a in axes]
        whole = [whole[a] - min(totals[a], 0) for a in axes]
        upper = node.get("auto_pad") == "SAME_UPPER"
        window = window.with_margins([max(total, 0) for total in totals], upper)
    fits = all(0 <= extra[a] < max(window.strides[a], window.dilations[a]) for a in axes)
    require(fits, "output_padding must be below the stride or the dilation")
    sizes = [tidy(whole[a] - window.before[a] - window.after[a]) for a in axes]
    require(0 not in sizes, "the padding leaves no output")
    shape = (x.shape[0], weight.shape[1] * groups, *sizes)
    bias = [same_extents(given, shape[1:2]) for given in node.given[2:]]
    options = _conv_options(window, groups) + per_axis("OutputPadding", extra, 0)
    return make(f"conv_transpose{len(axes)}d", x.dtype, shape, [x, weight, *bias], *options)


def _pool_windows(node: Node) -> tuple[Window, Window]:
    """The window as given, and with the further padding that `ceil_mode` amounts to."""
    window = _sliding_window(node, node.get("kernel_shape"))
    if not node.get("ceil_mode") or node.get("auto_pad").startswith("SAME"):
        return window, window
    # The last window must begin before the input ends.
    after = [min(e + window.strides[a], window.span(a)) - 1 for a, e in enumerate(window.after)]
    return window, replace(window, after=after)


def _pool(name: str, x: Value, window: Window, reach: Window, *options: Option) -> Value:
    kernel = window.kernel
    size = kernel[0] if len(set(kernel)) == 1 else Option("Kernel", tuple(kernel))
    settings = [
        *per_axis("Stride", window.strides, kernel),
        *window.padding_options(),
        *per_axis("Dilation", window.dilations, 1),
        *([Option("CeilMode")] if reach != window else []),
    ]
    shape = reach.shape_from(x, x.shape[1])
    return make(f"{name}{len(kernel)}d", x.dtype, shape, [x], size, *settings, *options)


def _is_as_in_pytorch(window: Window) -> bool:
    return window.before == window.after and all(
        is_static(margin) and margin <= size // 2
        for margin, size in zip(window.before, window.kernel, strict=True)
    )


@op("MaxPool", f"{WINDOW} ceil_mode storage_order", only=AUTO_PAD, outputs=1)
def max_pool(node: Node) -> Value:
    x = node[0] if node[0].is_real else cast(node[0], FLOAT)
    window, reach = _pool_windows(node)
    if not _is_as_in_pytorch(window):
        x = reach.padded(x, -math.inf)
        window = reach = window.without_padding()
    return cast(_pool("max_pool", x, window, reach), node[0].dtype)


def _window_means(x: Value, window: Window) -> Value:
    """The padding counts as zeros."""
    bare = window.without_padding()
    if set(window.dilations) == {1}:
        return _pool("avg_pool", window.padded(x), bare, bare)
    taps = full((x.shape[1], 1, *window.kernel), 1 / math.prod(window.kernel), x.dtype)
    return _convolve(window.padded(x), taps, [], bare, x.shape[1])


@op("AveragePool", f"{WINDOW} ceil_mode count_include_pad", only=AUTO_PAD)
def average_pool(node: Node) -> Value:
    x, includes = node[0], node.get("count_include_pad")
    check_reals(x)
    window, reach = _pool_windows(node)
    if _is_as_in_pytorch(window) and set(window.dilations) == {1}:
        plain = includes or set(window.before) == {0}
        options = [] if plain else [Option("CountIncludePad", (False,))]
        return _pool("avg_pool", x, window, reach, *options)
    counted, rest = full((1, 1, *x.shape[2:]), 1, x.dtype), reach
    if includes:
        beyond = [tidy(a - b) for a, b in zip(reach.after, window.after, strict=True)]
        counted, rest = window.padded(counted, 1), replace(window.without_padding(), after=beyond)
    if set(rest.before + rest.after) == {0}:
        return _window_means(x, reach)
    return each("/", _window_means(x, reach), _window_means(counted, rest))


@op("LpPool", f"{WINDOW} ceil_mode p", only=AUTO_PAD)
def lp_pool(node: Node) -> Value:
    power, (_, reach) = node.get("p"), _pool_windows(node)
    means = _window_means(each("pow", each("abs", node[0]), power), reach)
    return each("pow", multiply(means, math.prod(reach.kernel)), 1 / power)


@op("GlobalAveragePool GlobalMaxPool")
def global_pool(node: Node) -> Value:
    check_reals(node[0])
    return reduce("amax" if "Max" in node.op else "mean", node[0], range(2, node[0].rank))


@op("GlobalLpPool", "p")
def global_lp_pool(node: Node) -> Value:
    powers = each("pow", each("abs", node[0]), node.get("p"))
    return each("pow", reduce("sum", powers, range(2, powers.rank)), 1 / node.get("p"))
