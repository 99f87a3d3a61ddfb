"""What an exporter says of the model's modules: where a node belongs, and what is trained."""

import re
from collections.abc import Iterable, Mapping, Sequence

import onnx

from etch_import.graph.values import Scope, common_scope
from etch_import.onnx_file.reading import text_of

MAX_DEPTH = 24
# Exporters give such names to what they computed from parameters, and to constants.
MADE_UP = re.compile(r"onnx::.*|val_\d.*|_v_\d+|\d+|/.*|const_fold.*|.*__\d+|", re.DOTALL)


def _metadata(holder: onnx.NodeProto | onnx.GraphProto, key: str) -> str:
    return next((text_of(entry.value) for entry in holder.metadata_props if entry.key == key), "")


def _dynamo_modules(node: onnx.NodeProto) -> list[tuple[Scope, str]]:
    """The modules around a node with their classes, from the outermost."""
    paths, classes = (
        re.findall(r"'([^']*)'", _metadata(node, f"pkg.torch.onnx.{key}"))[:-1]
        for key in ("name_scopes", "class_hierarchy")
    )
    return [
        (split_path(path), kind.rpartition(".")[2])
        for path, kind in zip(paths, classes, strict=False)
        if not path.startswith("_empty_nn_module_stack")
    ]


def split_path(path: str) -> Scope:
    return tuple(filter(None, path.split(".")))[:MAX_DEPTH]


def _scope_in_name(name: str) -> Scope:
    """TorchScript names a node as in "/stem/stem.0/stem.0.1/Conv", and Keras "net/dense/MatMul"."""
    scope: Scope = ()
    previous = ""
    for module in filter(None, name.split("/")[:-1]):
        scope += split_path(module.removeprefix(previous + ".") if previous else module)
        previous = module
    return scope[:MAX_DEPTH]


def module_classes(nodes: Sequence[onnx.NodeProto]) -> dict[Scope, str]:
    return dict(module for node in nodes for module in _dynamo_modules(node))


def owner_of(weights: Iterable[str]) -> Scope | None:
    """The module around all these parameters, if their names have a path."""
    paths = [split_path(name)[:-1] for name in weights if "." in name]
    return common_scope(*paths) if paths else None


def _guessed_scopes(nodes: Sequence[onnx.NodeProto], weights: Mapping[str, str]) -> list[Scope]:
    """Old exporters name only the weights. A node between two lies in the module around both."""
    owners = [owner_of(weights[name] for name in node.input if name in weights) for node in nodes]
    following: list[Scope] = [()]
    for owner in reversed(owners):
        following.append(owner or following[-1])
    scopes: list[Scope] = []
    last: Scope = ()
    for owner, coming in zip(owners, reversed(following), strict=False):
        last = owner or last
        scope = common_scope(last, coming)
        numbered = [k + 1 for k in range(len(scope), len(last) - 1) if last[k].isdecimal()]
        # What follows the last weight of a block still belongs to it, as a residual sum does.
        scopes.append(last[: numbered[0]] if numbered else scope)
    return scopes


def scopes_of(nodes: Sequence[onnx.NodeProto], weights: Mapping[str, str]) -> list[Scope]:
    """`weights` has the name of each parameter, by what the nodes call it."""
    scopes = [
        modules[-1][0] if (modules := _dynamo_modules(node)) else _scope_in_name(text_of(node.name))
        for node in nodes
    ]
    return scopes if any(scopes) else _guessed_scopes(nodes, weights)


def parameter_names(graph: onnx.GraphProto) -> set[str]:
    """The initializers that were trained, as far as their names and the exporter's notes show."""
    names = {tensor.name: text_of(tensor.name) for tensor in graph.initializer}
    if signature := _metadata(graph, "pkg.torch.export.ExportedProgram.graph_signature"):
        return set(re.findall(r"PARAMETER target='([^']*)'", signature)) & set(names)
    return {
        tensor.name
        for tensor in graph.initializer
        if not MADE_UP.fullmatch(names[tensor.name])
        and (
            max(tensor.dims, default=1) > 1
            or re.search(r"\.|weight|bias|gamma|logit_scale|temperature", names[tensor.name])
        )
    }
