"""The inputs of a model. Theirs are the only declared shapes that are trusted."""

from collections.abc import Mapping

import onnx
import sympy

from etch_import.errors import require
from etch_import.graph.extents import Extent
from etch_import.graph.values import Value
from etch_import.onnx_file.reading import element_type, text_of


def declared_shape(info: onnx.ValueInfoProto) -> list[int | str]:
    """A number or a name for each axis. An axis without either is named after its place."""

    def extent(axis: int, dim: onnx.TensorShapeProto.Dimension) -> int | str:
        if dim.HasField("dim_value") and dim.dim_value >= 0:
            return dim.dim_value
        name = text_of(dim.dim_param)
        return f"{text_of(info.name)}_{axis}" if name in ("", "?", "-1", "None") else name

    return [extent(axis, dim) for axis, dim in enumerate(info.type.tensor_type.shape.dim)]


def input_value(info: onnx.ValueInfoProto, replacements: Mapping[str, Extent]) -> Value:
    require(info.type.HasField("tensor_type"), "it is not a tensor")
    require(info.type.tensor_type.HasField("shape"), "it does not declare its number of axes")
    shape = tuple(
        extent if isinstance(extent, int) else replacements.get(extent, sympy.Symbol(extent))
        for extent in declared_shape(info)
    )
    dtype = element_type(info.type.tensor_type.elem_type)
    return Value("input", dtype, shape, name=text_of(info.name))
