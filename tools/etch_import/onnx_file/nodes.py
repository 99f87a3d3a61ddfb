"""Checks a node against ONNX's definition of its op, and reads its attributes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto

from etch_import.errors import Unsupported, quoted, require
from etch_import.onnx_file.reading import read_tensor, text_of

OLDEST_OPSET, NEWEST_OPSET = 9, 25


@dataclass(frozen=True)
class Definition:
    version: int  # the opset in which the op last changed
    input_names: list[str]
    defaults: Mapping[str, Any]


def domain_of(holder: onnx.NodeProto | onnx.FunctionProto | onnx.OperatorSetIdProto) -> str:
    return "" if holder.domain == "ai.onnx" else text_of(holder.domain)


def full_name(node: onnx.NodeProto) -> str:
    return ".".join(filter(None, (domain_of(node), text_of(node.op_type))))


def attribute_value(attribute: AttributeProto, folder: Path) -> Any:
    kind = attribute.type
    if kind == AttributeProto.TENSOR:
        return read_tensor(attribute.t, folder)
    if kind == AttributeProto.STRING:
        return text_of(attribute.s)
    if kind == AttributeProto.STRINGS:
        return list(map(text_of, attribute.strings))
    require(kind != AttributeProto.UNDEFINED, f"{quoted(text_of(attribute.name))} has no type")
    value = onnx.helper.get_attribute_value(attribute)
    # A double's shortest digits keep 0.1 from becoming 0.10000000149 in the source.
    return float(str(np.float32(value))) if kind == AttributeProto.FLOAT else value


def _schema(op: str, opset: int) -> onnx.defs.OpSchema:
    newest = onnx.defs.onnx_opset_version()
    require(opset <= newest, f"opset {opset} is newer than the installed onnx, which has {newest}")
    try:
        schema = onnx.defs.get_schema(op, opset)
    except onnx.defs.SchemaError as error:
        raise Unsupported(f"opset {opset} has no such op") from error
    version = schema.since_version
    require(version <= NEWEST_OPSET, f"it changed in opset {version}, after {NEWEST_OPSET}")
    stale = opset < OLDEST_OPSET and onnx.defs.get_schema(op, OLDEST_OPSET).since_version != version
    require(not stale, f"its form in opset {opset} is not supported; convert to {OLDEST_OPSET}")
    return schema


def definition_of(
    node: onnx.NodeProto, attributes: Mapping[str, AttributeProto], opset: int
) -> Definition:
    schema = _schema(node.op_type, opset)
    counts = schema.min_input <= len(node.input) <= schema.max_input
    require(counts and len(node.output) <= schema.max_output, "it has too many or too few operands")
    defaults = {}
    for name, formal in schema.attributes.items():
        given = attributes.get(name)
        require(given is not None or not formal.required, f"it lacks the attribute {name}")
        typed = (
            given is None
            or AttributeProto.AttributeType.Name(given.type) == str(formal.type).rpartition(".")[2]
        )
        require(typed, f"the attribute {name} has the wrong type")
        if formal.default_value.type != AttributeProto.UNDEFINED:
            defaults[name] = attribute_value(formal.default_value, Path())
    for name in attributes:
        require(name in schema.attributes, f"opset {opset} has no attribute {quoted(name)} for it")
    return Definition(schema.since_version, [formal.name for formal in schema.inputs], defaults)
