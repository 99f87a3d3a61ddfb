"""Resampling. ONNX has more rules than `interpolate`, and the others become weighted lookups."""

from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

import numpy as np

from etch_import.errors import require
from etch_import.graph.axes import take
from etch_import.graph.extents import Extent, divide, divide_exactly, divide_up, is_static, tidy
from etch_import.graph.folding import known, make
from etch_import.graph.layers import check_reals, short
from etch_import.graph.pointwise import add, cast, each, multiply, subtract, where
from etch_import.graph.shapes import along, arange, match_axis
from etch_import.graph.values import DOUBLE, FLOAT, INT64, DType, Option, Value, constant, per_axis
from etch_import.ops.registry import Node, op

COORDINATES = [
    *("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric"),
    *("align_corners", "asymmetric", "tf_half_pixel_for_nn"),
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


@dataclass(frozen=True)
class Axis:
    number: int
    old: Extent
    new: Extent
    scale: float | None  # if the model gives it in place of the new extent

    @property
    def whole_factor(self) -> int | None:
        factor = divide_exactly(self.new, self.old)
        return factor if is_static(factor) and self.scale in (None, factor) else None


def _scaled(extent: Extent, scale: float) -> Extent:
    require(scale > 0, "a scale is not positive")
    if is_static(extent):
        return int(np.float32(extent) * np.float32(scale))
    fraction = Fraction(scale).limit_denominator(1000)
    require(np.float32(fraction) == np.float32(scale), f"the scale {scale} needs --extent")
    return divide(extent * fraction.numerator, fraction.denominator)


def _changed_axes(node: Node) -> list[Axis]:
    x = node[0]
    axes = [x.axis(axis) for axis in node.get("axes") or range(x.rank)]
    sizes = node.extents(3)
    if sizes:
        found = [Axis(a, x.shape[a], tidy(size), None) for a, size in zip(axes, sizes, strict=True)]
    else:
        scales = node.numbers(1 if node.version < 11 else 2, "scales") or []
        found = [
            Axis(a, x.shape[a], _scaled(x.shape[a], scale), scale)
            for a, scale in zip(axes, scales, strict=True)
        ]
    require(all(axis.old != 0 and axis.new != 0 for axis in found), "an axis has no elements")
    return [axis for axis in found if axis.whole_factor != 1]


def _source_points(axis: Axis, coordinates: str, dtype: DType) -> Value:
    """Where each new cell lies among the old ones."""
    cells, old, new = (
        cast(arange(axis.new), dtype),
        constant(axis.old, dtype),
        constant(axis.new, dtype),
    )
    scale = each("/", new, old) if axis.scale is None else constant(axis.scale, dtype)
    if coordinates == "align_corners":
        return each("/", multiply(cells, subtract(old, 1)), each("maximum", subtract(new, 1), 1))
    if coordinates == "asymmetric":
        return each("/", cells, scale)
    centres = each("/", add(cells, 0.5), scale)
    if coordinates == "tf_half_pixel_for_nn":
        return centres
    points = subtract(centres, 0.5)
    if coordinates == "half_pixel_symmetric":
        return add(points, multiply(subtract(old, each("/", new, scale)), 0.5))
    return where(each(">", new, 1), points, 0) if coordinates == "pytorch_half_pixel" else points


def _inside(cells: Value, axis: Axis) -> Value:
    return each("clamp", cast(cells, INT64), 0, axis.old - 1)


def _nearest_cells(axis: Axis, coordinates: str, rounding: str) -> Value:
    """In `float`, as ONNX Runtime finds them."""
    points = _source_points(axis, coordinates, FLOAT)
    shift = {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(rounding, 0)
    upwards = rounding in ("ceil", "round_prefer_floor")
    return _inside(each("ceil" if upwards else "floor", add(points, shift)), axis)


def _cubic_weight(distance: Value, is_near: bool, a: float) -> Value:
    coefficients = [a + 2, -a - 3, 0, 1] if is_near else [a, -5 * a, 8 * a, -4 * a]
    start = constant(coefficients[0], distance.dtype)
    return reduce(lambda total, c: add(multiply(total, distance), c), coefficients[1:], start)


def _blend(node: Node, x: Value, axis: Axis, coordinates: str) -> Value:
    points = _source_points(axis, coordinates, DOUBLE)
    whole = each("floor", points)
    weights = {}
    for tap in (0, 1) if node.get("mode") == "linear" else (-1, 0, 1, 2):
        cell = add(whole, tap)
        distance = each("abs", subtract(points, cell))
        if node.get("mode") == "linear":
            weights[cell] = subtract(1, distance)
            continue
        weights[cell] = _cubic_weight(distance, tap in (0, 1), node.get("cubic_coeff_a"))
        if node.get("exclude_outside"):
            inside = each("&", each(">=", cell, 0), each("<", cell, axis.old))
            weights[cell] = where(inside, weights[cell], 0)
    total = reduce(add, weights.values()) if node.get("exclude_outside") else 1
    terms = (
        multiply(
            take(x, _inside(cell, axis), axis.number),
            along(cast(each("/", weight, total), x.dtype), axis.number, x.rank),
        )
        for cell, weight in weights.items()
    )
    return reduce(add, terms)


def _is_plain_nearest(axis: Axis, coordinates: str, rounding: str) -> bool:
    """Whether cell i is cell floor(i * old / new), and no rounding of floats can change that."""
    floors = (coordinates, rounding) == ("asymmetric", "floor")
    if axis.whole_factor:
        centred = "half_pixel" in coordinates and coordinates != "tf_half_pixel_for_nn"
        return floors or (centred and rounding.startswith("round"))
    if axis.scale is not None:
        return floors and axis.scale in (0.5, 0.25, 0.125)
    if axis.old in (divide(axis.new, 2), divide_up(axis.new, 2)):
        return floors
    cells = known(_nearest_cells(axis, coordinates, rounding))
    if cells is None or not is_static(axis.old):
        return False
    pytorchs = np.arange(axis.new, dtype=FLOAT) * (np.float32(axis.old) / np.float32(axis.new))
    return bool((cells == pytorchs.astype(INT64)).all())


def _interpolate_options(
    node: Node, axes: list[Axis], rule: tuple[str, str]
) -> list[Option] | None:
    """None if `interpolate` has no such rule."""
    x, mode, coordinates = node[0], node.get("mode"), rule[0]
    if not x.is_real or not 3 <= x.rank <= 5 or any(axis.number < 2 for axis in axes):
        return None
    if mode == "nearest":
        return [] if all(_is_plain_nearest(axis, *rule) for axis in axes) else None
    if mode == "cubic" and (node.get("cubic_coeff_a") != -0.75 or node.get("exclude_outside")):
        return None
    name = "BicubicMode" if mode == "cubic" else "BilinearMode" if x.rank == 4 else "LinearMode"
    if coordinates == "align_corners":
        return [Option(name), Option("AlignCorners")]
    single = coordinates == "pytorch_half_pixel" and any(axis.new == 1 for axis in axes)
    return [Option(name)] if coordinates in COORDINATES[:2] and not single else None


def _size_option(x: Value, axes: list[Axis]) -> list[Option] | None:
    by_number = {axis.number: axis for axis in axes}
    spatial = [by_number.get(a, Axis(a, x.shape[a], x.shape[a], None)) for a in range(2, x.rank)]
    if all(axis.scale is None for axis in axes) and not all(axis.whole_factor for axis in axes):
        return per_axis("Size", [axis.new for axis in spatial])
    factors = [axis.whole_factor or short(axis.scale or 1) for axis in spatial]
    for axis, factor in zip(spatial, factors, strict=True):
        exact = Fraction(str(factor))
        new = divide(axis.old * exact.numerator, exact.denominator)
        if axis.new != (int(axis.old * factor) if is_static(axis.old) else new):
            return None
    return per_axis("ScaleFactor", factors)


@op("Upsample", "scales", only={"mode": ["nearest", "linear"]}, fixed=(1,))
@op(
    "Resize",
    "axes cubic_coeff_a exclude_outside extrapolation_value",
    only={
        "mode": ["nearest", "linear", "cubic"],
        "coordinate_transformation_mode": COORDINATES,
        "nearest_mode": ROUNDINGS,
        "antialias": [0],
        "keep_aspect_ratio_policy": ["stretch"],
    },
    fixed=(2, 3),
)
def resize(node: Node) -> Value:
    x, axes = node[0], _changed_axes(node)
    coordinates = node.get("coordinate_transformation_mode", "asymmetric")
    rounding = node.get("nearest_mode", "floor")
    for axis in axes:
        shrinks = axis.scale is not None and axis.scale < 1
        old_rule = node.version < 11 and node.get("mode") == "nearest"
        require(not (shrinks and old_rule), "opset 10 leaves open which cells are nearest")
        cut = axis.scale and is_static(axis.old) and abs(axis.old * axis.scale - axis.new) > 1e-4
        reason = "runtimes differ on align_corners where the scaled extent is not whole"
        require(not (cut and coordinates == "align_corners"), reason)
    # PyTorch names the batch again, though it stays.
    if axes and axes[0].number == 0 and axes[0].scale is None and not is_static(axes[0].new):
        x = match_axis(x, 0, axes.pop(0).new)
    options = _interpolate_options(node, axes, (coordinates, rounding)) if axes else None
    if options is not None and (size := _size_option(x, axes)):
        sizes = {axis.number: axis.new for axis in axes}
        shape = tuple(sizes.get(number, extent) for number, extent in enumerate(x.shape))
        return make("interpolate", x.dtype, shape, [x], *size, *options)
    for axis in axes:
        if node.get("mode") == "nearest":
            x = take(x, _nearest_cells(axis, coordinates, rounding), axis.number)
        else:
            check_reals(x)
            x = _blend(node, x, axis, coordinates)
    return x


GRID_MODES = {"bilinear": "", "linear": "", "nearest": "NearestMode"}
GRID_MODES |= {"bicubic": "BicubicMode", "cubic": "BicubicMode"}
GRID_BORDERS = {"zeros": "", "border": "ReplicateMode", "reflection": "ReflectMode"}


@op(
    "GridSample",
    "align_corners",
    only={"mode": list(GRID_MODES), "padding_mode": list(GRID_BORDERS)},
)
def grid_sample(node: Node) -> Value:
    x, mode = node[0], GRID_MODES[node.get("mode")]
    check_reals(x, node[1])
    fits = x.rank == node[1].rank and (x.rank == 4 or (x.rank == 5 and mode != "BicubicMode"))
    require(fits, "etch samples images, and volumes in the modes that are not cubic")
    grid = match_axis(match_axis(node[1], 0, x.shape[0]), -1, x.rank - 2)
    corners = "AlignCorners" if node.get("align_corners") else ""
    names = filter(None, (mode, GRID_BORDERS[node.get("padding_mode")], corners))
    shape = (*x.shape[:2], *grid.shape[1:-1])
    return make("grid_sample", x.dtype, shape, [x, grid], *map(Option, names))
