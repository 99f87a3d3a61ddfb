"""Translates the nodes of an ONNX model in order, and collects all that cannot be imported."""

from collections import ChainMap
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

import etch_import.ops  # noqa: F401
from etch_import.errors import Refusal, Unsupported, quoted, require
from etch_import.graph.folding import known
from etch_import.graph.program import Table
from etch_import.graph.values import FLOAT, INT64, REALS, Array, Scope, Value, constant, weight
from etch_import.onnx_file.nodes import (
    Definition,
    attribute_value,
    definition_of,
    domain_of,
    full_name,
)
from etch_import.onnx_file.ordering import names_read, needed_in_order
from etch_import.onnx_file.reading import read_tensor, text_of
from etch_import.onnx_file.scopes import owner_of, parameter_names, scopes_of
from etch_import.ops.registry import OPS, Node, declare, objections
from etch_import.ops.sequences import READERS
from etch_import.patterns import recognised

MAX_NODES = 200_000  # with each function counted at each call
MAX_NESTING = 64

declare("Constant", None, "value value_float value_floats value_int value_ints")
declare("If", None, "then_branch else_branch", fixed=(0,))


@dataclass(frozen=True)
class Context:
    """What the nodes of one graph, branch or function see."""

    values: MutableMapping[str, Value | None]  # None where its node has failed
    opset: int
    scope: Scope = ()
    attributes: Mapping[str, onnx.AttributeProto] | None = None  # of the function's call
    depth: int = 0


def _is_uniform(data: Array) -> bool:
    return data.size > 0 and data.flat[0] == data.flat[-1] and bool((data == data.flat[0]).all())


def _opset_in(imports: Sequence[onnx.OperatorSetIdProto], otherwise: int) -> int:
    return next((entry.version for entry in imports if not domain_of(entry)), otherwise)


class Translator:
    def __init__(self, model: onnx.ModelProto, folder: Path) -> None:
        self.table = Table(recognised)
        self.problems: dict[str, None] = {}  # in order, and each once
        self._model, self._folder = model, folder
        self._functions = {(domain_of(f), f.name, f.overload): f for f in model.functions}
        self._read_before: set[Value] = set()
        self._count = 0

    def note(self, subject: str, reason: object) -> None:
        self.problems[f"{subject}: {reason}"] = None

    def run(self, inputs: Mapping[str, Value | None]) -> list[Value | None]:
        context = Context(dict(inputs), _opset_in(self._model.opset_import, 0))
        return self._graph(self._model.graph, context)

    def _graph(self, graph: onnx.GraphProto, context: Context) -> list[Value | None]:
        outputs = [output.name for output in graph.output]
        nodes = needed_in_order(graph.node, outputs)
        needed = {*outputs, *(name for node in nodes for name in names_read(node))}
        parameters = parameter_names(graph)
        for tensor in graph.initializer:
            if tensor.name in needed:
                context.values[tensor.name] = self._initializer(tensor, tensor.name in parameters)
        return self._nodes(nodes, outputs, context)

    def _initializer(self, tensor: onnx.TensorProto, trainable: bool) -> Value | None:
        try:
            return self._stored(read_tensor(tensor, self._folder), text_of(tensor.name), trainable)
        except Unsupported as reason:
            self.note(f"initializer {quoted(text_of(tensor.name))}", reason)
            return None

    @staticmethod
    def _stored(data: Array, name: str, trainable: bool) -> Value:
        if data.dtype in REALS and data.size > 0 and (trainable or not _is_uniform(data)):
            return weight(data, name, trainable)
        return Value("constant", data.dtype, data.shape, data=data, name=name)

    def _nodes(
        self,
        nodes: list[onnx.NodeProto],
        outputs: Sequence[str],
        context: Context,
    ) -> list[Value | None]:
        read = {*outputs, *(name for node in nodes for name in names_read(node))}
        self._count += len(nodes)
        if self._count > MAX_NODES or context.depth > MAX_NESTING:
            limits = f"{MAX_NODES} nodes, or functions and branches {MAX_NESTING} deep"
            raise Refusal(f"the model has more than {limits}")
        weights = {key: x.name for key, x in context.values.items() if x and x.trainable}
        for node, scope in zip(nodes, scopes_of(nodes, weights), strict=True):
            wanted = [bool(name) and name in read for name in node.output]
            inner = replace(
                context, scope=scope if len(scope) >= len(context.scope) else context.scope
            )
            results = self._guarded(node, wanted, inner)
            for k, name in enumerate(node.output):
                context.values[name] = results[k] if k < len(results) else None
        for name in outputs:
            if name not in context.values:
                self.note(f"output {quoted(text_of(name))}", "no node gives it")
        return [context.values.get(name) for name in outputs]

    def _guarded(
        self, node: onnx.NodeProto, wanted: list[bool], context: Context
    ) -> list[Value | None]:
        """Gives no results if it notes a problem, or if an input has had one."""
        name = full_name(node)
        label = quoted(text_of(node.name or next(filter(None, node.output))))
        subject = f"node {label} ({name if name in OPS else quoted(name)})"
        try:
            results = self._node(node, wanted, context, subject)
            return [
                self.table.enter(value, context.scope) if value and needed else None
                for value, needed in zip(results, wanted, strict=False)
            ]
        except Unsupported as reason:
            self.note(subject, reason)
        except RecursionError:
            self.note(subject, "it follows from too long a chain of constants")
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            self.note(subject, f"its operands or attributes do not fit each other ({error})")
        return []

    def _input(self, name: str, context: Context) -> Value | None:
        require(name in context.values, f"no node gives its input {quoted(text_of(name))}")
        value = context.values[name]
        if value is None or value.op != "weight" or value.data is None:
            return value
        # Exporters store equal tensors once, such as the ones and zeros that norms start with.
        if value in self._read_before and value.data.size > 1 and _is_uniform(value.data):
            return weight(value.data, "", value.trainable)
        self._read_before.add(value)
        return value

    def _node(
        self, node: onnx.NodeProto, wanted: list[bool], context: Context, subject: str
    ) -> Sequence[Value | None]:
        given = {
            text_of(a.name): found
            for a in node.attribute
            if (found := (context.attributes or {}).get(a.ref_attr_name) if a.ref_attr_name else a)
        }
        name = full_name(node)
        function = self._functions.get((domain_of(node), node.op_type, node.overload))
        require(function or name in OPS, "the op is not supported")
        inputs = [self._input(operand, context) if operand else None for operand in node.input]
        if function:
            return self._call(function, node, inputs, given, context)
        entry = OPS[name]
        attributes = {key: attribute_value(value, self._folder) for key, value in given.items()}
        reasons = objections(name, attributes, wanted)
        if entry.private is not None:
            definition = Definition(1, [], entry.private)
        else:
            definition = definition_of(node, given, context.opset)
        attributes = {**definition.defaults, **attributes}
        view = Node(
            name,
            definition.version,
            inputs,
            definition.input_names,
            attributes,
            wanted,
            context.scope,
        )
        for k in entry.fixed:
            try:
                if view.optional(k):
                    view.data(k)
            except Unsupported as reason:
                reasons.append(str(reason))
        for objection in reasons:
            self.note(subject, objection)
        if reasons or any(operand and not v for operand, v in zip(node.input, inputs, strict=True)):
            return []
        return self._translate(view, node, context)

    def _translate(
        self, view: Node, node: onnx.NodeProto, context: Context
    ) -> Sequence[Value | None]:
        lists = [value for value in view.given if value.op == "sequence"]
        require(not lists or view.op in READERS, "it does not take a sequence")
        translate = OPS[view.op].translate
        if view.op == "Identity" and view[0].op == "weight" and view[0].rank < 2:
            # TorchScript stores equal weights once, and names each further one by such a node.
            return [weight(view.data(0), text_of(node.output[0]), view[0].trainable)]
        if view.op == "Constant":
            return [self._constant(view.attributes, text_of(node.output[0]))]
        if translate is None:
            branch = view.get("then_branch" if np.asarray(known(view[0])).item() else "else_branch")
            inner = replace(context, values=ChainMap({}, context.values), depth=context.depth + 1)
            return self._graph(branch, inner)
        results = translate(view)
        results = [results] if isinstance(results, Value) else results
        for k in range(len(view.wanted)):
            made = k < len(results) and results[k] is not None
            require(made or not view.wants(k), f"its output number {k} is not supported")
        return results

    def _constant(self, attributes: Mapping[str, Any], name: str) -> Value:
        ((kind, value),) = attributes.items()
        data = value if kind == "value" else np.asarray(value, FLOAT if "float" in kind else INT64)
        if not self._model.graph.initializer and data.size > 8:  # some exporters write weights so
            return self._stored(data, name, trainable=False)
        return constant(data, data.dtype)

    def _call(
        self,
        function: onnx.FunctionProto,
        node: onnx.NodeProto,
        inputs: list[Value | None],
        given: Mapping[str, onnx.AttributeProto],
        context: Context,
    ) -> list[Value | None]:
        require(len(node.input) <= len(function.input), "it has more inputs than its function")
        require(len(node.output) <= len(function.output), "it has more outputs than its function")
        values = {
            f: v for f, name, v in zip(function.input, node.input, inputs, strict=False) if name
        }
        nodes = []
        for inner in needed_in_order(function.node, function.output):
            nodes.append(onnx.NodeProto())
            nodes[-1].CopyFrom(inner)
            absent = set(function.input) - set(values)
            nodes[-1].input[:] = ["" if name in absent else name for name in inner.input]
        attributes = {text_of(a.name): a for a in function.attribute_proto} | dict(given)
        opset = _opset_in(function.opset_import, context.opset)
        # PyTorch's name for the node may be that of another module than its weights are.
        owner = owner_of(x.name for x in inputs if x and x.trainable)
        scope = context.scope if owner is None else owner
        return self._nodes(
            nodes, function.output, Context(values, opset, scope, attributes, context.depth + 1)
        )
