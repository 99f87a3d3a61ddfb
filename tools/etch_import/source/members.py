"""The tree of modules that holds the weights, and the steps that use them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from etch_import.graph.extents import product
from etch_import.graph.folding import uniform
from etch_import.graph.program import Program
from etch_import.graph.values import FLOAT, Scope, Value, common_scope
from etch_import.onnx_file.scopes import MADE_UP, split_path
from etch_import.source.layers import RECURRENT, Layer, element_option, layer_of
from etch_import.source.spelling import Spelling
from etch_import.source.tidying import outside_lists, users_of

LONGEST_LITERAL = 8
PARAMETER_ENDING = re.compile(
    r"[._](weight|bias|gamma|beta|kernel|running_\w+|[WwBb])(_bias|_\d)?$"
)
# For each choice of --weights: the layers' option, and the ops whose layers take it.
NARROW_WEIGHTS = {
    "f32": ("", ()),
    "bf16": ("bfloat16", ("linear", "embedding", "conv")),
    "q8": ("Quantized<8>", ("linear", "embedding")),
}


@dataclass(eq=False)
class Member:
    """A module, a layer or a tensor."""

    path: Scope
    parent: "Member | None" = None
    children: dict[str, "Member"] = field(default_factory=dict)
    tensors: dict[str, Value] = field(default_factory=dict)  # a bare tensor has the name ""
    kind: str = "block"  # what to call it where it has only a number
    type: str = ""
    element: str = ""  # of its tensors, if that is narrower than the model's
    access: str = ""  # from its parent in C++, such as ".dense" or "[2]"
    key: str = ""  # the same in the file of weights
    needs_mode: bool = False

    def line_from(self, ancestor: "Member") -> list["Member"]:
        return (
            [] if self is ancestor or not self.parent else [*self.parent.line_from(ancestor), self]
        )

    def lies_in(self, module: "Member") -> bool:
        return self.path[: len(module.path)] == module.path

    def walk(self) -> Iterator["Member"]:
        yield self
        for child in self.children.values():
            yield from child.walk()


@dataclass(eq=False)
class Step:
    """A call of an op, or of a member."""

    module: Member
    inputs: list[Value]
    outputs: list[Value]
    value: Value | None
    callee: Member | None = None


def is_counting(value: Value) -> bool:
    data = np.asarray(value.data)
    return data.size > 2 and data.dtype.kind == "i" and (data.ravel() == np.arange(data.size)).all()


def is_written_in_place(value: Value) -> bool:
    """Whether it is a constant that the source spells out wherever it is used."""
    if value.op != "constant" or value.data is None:
        return False
    short = product(value.shape) <= LONGEST_LITERAL and value.dtype.itemsize != 2
    plain = value.data.size < 2 or value.data.dtype == object or uniform(value) is not None
    return short or plain or is_counting(value)


def _are_related(a: Scope, b: Scope) -> bool:
    return common_scope(a, b) in (a, b)


def _layer_path(value: Value, layer: Layer) -> Scope:
    """The weights' names say where it belongs, as long as its node does not disagree."""
    if value.op in RECURRENT or (value.op == "embedding" and value.scope):
        return value.scope  # a tied embedding may have the output layer's name
    for tensor in layer.tensors.values():
        stem = PARAMETER_ENDING.sub("", tensor.name)
        named = split_path(stem) if stem != tensor.name and not MADE_UP.fullmatch(stem) else ()
        if named and (_are_related(named, value.scope) or named[:-1] == value.scope[:-1]):
            return named
    return value.scope


def _tensor_path(value: Value, scope: Scope) -> Scope:
    named = () if MADE_UP.fullmatch(value.name) else split_path(value.name)
    if len(named) > 1 and _are_related(named[:-1], scope):
        return named
    telling = named and (value.trainable or len(named) > 1 or not scope)
    return (*scope, named[-1] if telling else "constant")


class Members:
    def __init__(self, program: Program, spelling: Spelling, weights: str) -> None:
        self.root = Member(())
        # The member that holds each stored tensor, and the tensor's name in it.
        self.homes: dict[Value, tuple[Member, str]] = {}
        self._users = users_of(program)
        self._results = {value for _, value in program.outputs}
        self._narrow = NARROW_WEIGHTS[weights]
        self._layers: dict[Value, tuple[Member, Layer]] = {}
        wishes = [*self._make_layers(program, spelling), *self._make_tensors(program, spelling)]
        self._place(wishes)
        leaves = ("input", "weight", "constant", "part")
        self.steps = [self._step(value) for value in program.values if value.op not in leaves]

    def _narrow_element(self, value: Value, layer: Layer) -> str:
        """Every reader of its tensors must take the narrow type, as a tied output layer does."""
        element, ops = self._narrow
        if value.dtype != FLOAT or not value.op.startswith(ops):
            return ""
        for tensor in layer.tensors.values():
            others = [user for user in self._users[tensor] if user is not value]
            tied = all(user.op == "linear" and user.args[0] is not tensor for user in others)
            if tensor.op == "weight" and (tensor in self._results or not tied):
                return ""
        return element

    def _make_layers(self, program: Program, spelling: Spelling) -> Iterator[Member]:
        made: dict[object, Member] = {}
        for value in program.values:
            layer = layer_of(value)
            if layer is None:
                continue
            identity = (layer.template, *layer.options, *layer.tensors.values())
            weights = [tensor for tensor in layer.tensors.values() if tensor.op == "weight"]
            is_free = value.op in RECURRENT or not any(tensor in self.homes for tensor in weights)
            if identity not in made and is_free:  # a recurrent op is always a layer
                element = self._narrow_element(value, layer)
                options = layer.options + ([element] if element else element_option(value))
                member = Member(_layer_path(value, layer), tensors=layer.tensors, kind=layer.kind)
                member.type, member.element = spelling.template(layer.template, options), element
                member.needs_mode = value.op == "batch_norm"
                self.homes |= {
                    t: (member, name) for name, t in layer.tensors.items() if t in weights
                }
                made[identity] = member
                yield member
            if identity in made:
                self._layers[value] = made[identity], layer

    def _make_tensors(self, program: Program, spelling: Spelling) -> Iterator[Member]:
        for value in program.values:
            if value.op not in ("weight", "constant") or value in self.homes:
                continue
            readers = [
                user
                for user in self._users[value]
                if user not in self._layers or value in self._layers[user][1].operands
            ]
            scopes = [user.scope for user in readers] + ([()] if value in self._results else [])
            if scopes and not is_written_in_place(value):
                scope = outside_lists(common_scope(*scopes), max(scopes, key=len))
                member = Member(_tensor_path(value, scope), tensors={"": value})
                tensor = spelling.tensor(value)
                member.kind = "tensor"
                member.type = tensor if value.trainable else f"State<{tensor}>"
                self.homes[value] = member, ""
                yield member

    def _place(self, members: list[Member]) -> None:
        """A layer whose module holds more than it goes inside that module."""
        modules = {member.path[:k] for member in members for k in range(len(member.path))} | {()}
        wished = Counter(member.path for member in members)
        for member in members:
            if member.kind != "tensor" and (member.path in modules or wished[member.path] > 1):
                modules.add(member.path)
                member.path += (member.kind,)
        for member in members:
            module = self.root
            for name in member.path[:-1]:
                module = module.children.setdefault(name, Member((*module.path, name), module))
            name, number = member.path[-1], 1
            while name in module.children or (*module.path, name) in modules:
                number += 1
                name = f"{member.path[-1]}_{number}"
            member.path, member.parent = (*module.path, name), module
            module.children[name] = member

    def _module_at(self, scope: Scope) -> Member:
        """The innermost one around it that has members."""
        module = self.root
        for name in scope:
            if name not in module.children or not module.children[name].children:
                break
            module = module.children[name]
        return module

    def _step(self, value: Value) -> Step:
        parts = [user for user in self._users[value] if user.op == "part"]
        module = self._module_at(value.scope)
        if value in self._layers:
            member, layer = self._layers[value]
            # A layer that is used again may belong to another module.
            outer = self._module_at(common_scope(module.path, member.path))
            return Step(outer, layer.operands, parts or [value], value, member)
        return Step(module, list(value.args), parts or [value], value)
