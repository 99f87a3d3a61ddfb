"""Writes a model's header."""

from dataclasses import dataclass

from etch_import.errors import quoted
from etch_import.graph.extents import Name, is_name
from etch_import.graph.program import Program
from etch_import.graph.values import Array, Value
from etch_import.onnx_file.scopes import MADE_UP, split_path
from etch_import.source.definitions import Definitions
from etch_import.source.functions import Function, Surroundings
from etch_import.source.grouping import Schedule
from etch_import.source.members import Members
from etch_import.source.names import Namer, camel_case, identifier, snake_case
from etch_import.source.spelling import Spelling
from etch_import.source.storage import stored_tensors
from etch_import.source.structs import Structs
from etch_import.source.tidying import (
    hoist_shared_work,
    place_stray_values,
    store_weights_as_used,
    tie_output_layers,
)
from etch_import.source.variables import Variables, roles_in

OWN_EXTENTS = {
    "batch": "",
    "length": "",
    "height": "using data::height;",
    "width": "using data::width;",
}
INFINITY = "inline constexpr float infinity = std::numeric_limits<float>::infinity();"


@dataclass(frozen=True)
class Header:
    text: str
    inputs: list[tuple[str, str, str]]  # the name of each, the alias of its type, and that type
    outputs: list[str]
    tensors: dict[str, Array]


def _extent_names(program: Program) -> dict[Name, str]:
    namer = Namer()
    names = dict.fromkeys(e for value in program.inputs for e in value.shape if is_name(e))
    return {name: namer.take(snake_case(identifier(name.name, "extent"))) for name in names}


def _public_name(name: str, otherwise: str, namer: Namer) -> str:
    return namer.take(
        otherwise if MADE_UP.fullmatch(name) else snake_case(identifier(name, otherwise))
    )


def _member_names(program: Program) -> set[str]:
    """All that a member may be called. No type may have one of them."""
    paths = (part for value in program.values for part in (*value.scope, *split_path(value.name)))
    return {identifier(part, "block") for part in set(paths)}


def write_header(program: Program, name: str, weights: str, origin: str) -> Header:
    store_weights_as_used(program)
    tie_output_layers(program)
    place_stray_values(program)
    hoist_shared_work(program)
    spelling, variables = Spelling(_extent_names(program)), Namer()
    inputs = {value: _public_name(value.name, "input", variables) for value in program.inputs}
    outputs = [_public_name(given, "output", variables) for given, _ in program.outputs]
    results = [value for _, value in program.outputs]
    public: dict[Value, str] = dict(zip(results, outputs, strict=True)) | inputs

    types = Namer({name, *_member_names(program)})
    aliases = {
        v: types.take(camel_case(own), camel_case(f"{own}_input")) for v, own in inputs.items()
    }
    extents = [
        OWN_EXTENTS[own]
        if own in OWN_EXTENTS
        else f"inline constexpr Runtime<struct {types.take(camel_case(own))}> {own};"
        for own in spelling.names.values()
    ]
    members = Members(program, spelling, weights)
    around = Surroundings(spelling, members.homes, Variables(public, roles_in(program)), aliases)
    structs = Structs(
        around, Schedule(members, program.inputs, results), Definitions(program.classes, types)
    )
    *parts, model = structs.paragraphs(members.root, name, Function(program.inputs, [], results))

    maker = f", which {quoted(program.producer)} wrote" if program.producer else ""
    namespace = f"imported::{snake_case(name)}"
    uses_infinity = any("infinity" in definition for definition in (*parts, model))
    paragraphs = [
        f"// Imported from {quoted(origin)}{maker}.\n#pragma once",
        "#include <etch/etch.hpp>",
        f"namespace {namespace} {{",
        "using namespace etch;",
        "\n".join(filter(None, [*extents, INFINITY if uses_infinity else ""])),
        "\n".join(f"using {alias} = {spelling.tensor(value)};" for value, alias in aliases.items()),
        *parts,
        f"/// Gives {', '.join(outputs)}.\n{model}",
        f"}}  // namespace {namespace}\n",
    ]
    described = [
        (inputs[value], aliases[value], spelling.tensor(value)) for value in program.inputs
    ]
    text = "\n\n".join(filter(None, paragraphs))
    return Header(text, described, outputs, dict(stored_tensors(members.root)))
