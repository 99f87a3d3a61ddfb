"""From an ONNX file to a graph of etch's ops."""

from collections.abc import Mapping
from pathlib import Path

import onnx

from etch_import.errors import LONGEST_PATH, Refusal, Unsupported, quoted
from etch_import.graph.extents import Extent, is_name, is_static
from etch_import.graph.program import Program
from etch_import.graph.values import Value, reachable
from etch_import.onnx_file.reading import read_model, text_of
from etch_import.onnx_file.scopes import module_classes
from etch_import.onnx_file.signature import declared_shape, input_value
from etch_import.translation import Translator


def _inputs_of(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Old files list the initializers among the inputs too."""
    stored = {tensor.name for tensor in graph.initializer}
    return [info for info in graph.input if info.name not in stored]


def _forced_equalities(values: list[Value], names: list[str]) -> dict[str, Extent]:
    """Names that must equal a number or an earlier name, as an unnamed batch often does."""

    def rank(extent: Extent) -> int:
        return -1 if is_static(extent) else names.index(extent.name)

    found: dict[str, Extent] = {}
    for value in values:
        for pair in (
            zip(value.shape, value.args[0].shape, strict=True) if value.op == "same_extents" else ()
        ):
            if pair[0] != pair[1] and all(is_static(e) or is_name(e) for e in pair):
                kept, replaced = sorted(pair, key=rank)
                if is_static(kept) or kept.name not in found:
                    found.setdefault(replaced.name, kept)
    return {name: e for name, e in found.items() if is_static(e) or e.name not in found}


def _attempt(
    model: onnx.ModelProto, folder: Path, replacements: Mapping[str, Extent]
) -> tuple[Translator, list[Value], list[tuple[str, Value]]]:
    translator = Translator(model, folder)
    inputs: dict[str, Value | None] = {}
    for info in _inputs_of(model.graph):
        try:
            inputs[info.name] = translator.table.enter(input_value(info, replacements), ())
        except Unsupported as reason:
            translator.note(f"input {quoted(text_of(info.name))}", reason)
            inputs[info.name] = None
    outputs = []
    for info, value in zip(model.graph.output, translator.run(inputs), strict=True):
        if value and value.op == "sequence":
            translator.note(f"output {quoted(text_of(info.name))}", "it is not a tensor")
        elif value:
            outputs.append((text_of(info.name), translator.table.enter(value, ())))
    return translator, [value for value in inputs.values() if value], outputs


def import_program(file: Path, sizes: Mapping[str, int]) -> Program:
    model = read_model(file)
    extents = (extent for info in _inputs_of(model.graph) for extent in declared_shape(info))
    names = list(dict.fromkeys(extent for extent in extents if isinstance(extent, str)))
    if unknown := [name for name in sizes if name not in names]:
        own = ", ".join(map(quoted, names)) or "none"
        raise Refusal(f"--extent: the inputs have no extent {quoted(unknown[0])}; they have {own}")
    replacements: dict[str, Extent] = dict(sizes)
    while True:
        translator, inputs, outputs = _attempt(model, file.parent, replacements)
        needed = reachable([value for _, value in outputs])
        values = [v for v in translator.table.values if v in needed or translator.problems]
        forced = _forced_equalities(values, names)
        if not forced:
            break
        earlier = {n: e if is_static(e) else forced.get(e.name, e) for n, e in replacements.items()}
        replacements = earlier | forced
    if translator.problems:
        lines = "".join(f"\n  {problem}" for problem in translator.problems)
        raise Refusal(f"cannot import {quoted(str(file), LONGEST_PATH)}:{lines}")
    producer = text_of(f"{text_of(model.producer_name)} {text_of(model.producer_version)}").strip()
    return Program(inputs, outputs, values, module_classes(model.graph.node), producer)
