"""The table of ONNX ops, and what the translation of one sees of its node."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from etch_import.errors import Unsupported, quoted, require
from etch_import.graph.extents import Extent, names_in, text
from etch_import.graph.folding import known
from etch_import.graph.values import DOUBLE, Array, Scope, Value, reachable


@dataclass
class Node:
    op: str
    version: int  # the opset in which the op last changed
    inputs: list[Value | None]
    input_names: list[str]  # in ONNX's definition
    attributes: dict[str, Any]  # with ONNX's defaults
    wanted: list[bool]  # for each output, whether anything reads it
    scope: Scope

    def __getitem__(self, k: int) -> Value:
        value = self.optional(k)
        if value is None:
            raise Unsupported(f"it lacks input number {k}")
        return value

    def optional(self, k: int) -> Value | None:
        return self.inputs[k] if k < len(self.inputs) else None

    @property
    def given(self) -> list[Value]:
        return [value for value in self.inputs if value is not None]

    def get(self, attribute: str, otherwise: Any = None) -> Any:
        return self.attributes.get(attribute, otherwise)

    def wants(self, k: int) -> bool:
        return k < len(self.wanted) and self.wanted[k]

    def data(self, k: int) -> Array:
        """An input that must be known when the program is compiled."""
        data = known(self[k])
        if data is not None:
            return data
        name = quoted(self.input_names[k]) if k < len(self.input_names) else f"number {k}"
        if sources := sorted(v.name for v in reachable([self[k]]) if v.op == "input"):
            raise Unsupported(f"its input {name} depends on the data of {quoted(sources[0])}")
        raise Unsupported(
            f"its input {name} is no sum, product or quotient of extents; try --extent NAME=SIZE"
        )

    def extents(self, k: int, attribute: str = "") -> list[Extent] | None:
        """The numbers of an input, or of the attribute that older opsets have in its place."""
        if self.optional(k) is None:
            older = self.get(attribute)
            return older if older is None or isinstance(older, list) else [older]
        data = self.data(k)
        is_real = self[k].is_real and data.dtype != object
        return list((data.astype(DOUBLE) if is_real else data).reshape(-1).tolist())

    def numbers(self, k: int, attribute: str = "") -> list[Any] | None:
        """The same, where a formula will not do."""
        found = self.extents(k, attribute)
        names = ", ".join(sorted(map(text, names_in(found or ()))))
        require(not names, f"its input number {k} must be fixed; give --extent for {names}")
        return found

    def number(self, k: int) -> Any:
        """An input of one fixed element."""
        found = self.numbers(k) or []
        require(len(found) == 1, f"its input number {k} needs one element")
        return found[0]


Results: TypeAlias = Value | Sequence[Value | None]
Translation: TypeAlias = Callable[[Node], Results]


@dataclass(frozen=True)
class Op:
    translate: Translation | None  # None for the ops that the importer itself handles
    attributes: frozenset[str]
    only: Mapping[str, Sequence[Any]]  # the values that some attributes are limited to
    fixed: tuple[int, ...]  # the inputs that give sizes or axes
    outputs: int | None  # how many of its outputs may be read
    note: str
    private: Mapping[str, Any] | None = None  # the defaults of an op outside ONNX


OPS: dict[str, Op] = {}


def declare(
    names: str,
    translate: Translation | None,
    attributes: str = "",
    *,
    only: Mapping[str, Sequence[Any]] | None = None,
    fixed: tuple[int, ...] = (),
    outputs: int | None = None,
    note: str = "",
    private: Mapping[str, Any] | None = None,
) -> None:
    """Adds ops to the table. A node with an attribute that is not named here is refused."""
    named = frozenset([*attributes.split(), *(only or ()), *(private or ())])
    for name in names.split():
        OPS[name] = Op(translate, named, only or {}, fixed, outputs, note, private)


def op(names: str, attributes: str = "", **details: Any) -> Callable[[Translation], Translation]:
    """`declare` as a decorator."""

    def add(translate: Translation) -> Translation:
        declare(names, translate, attributes, **details)
        return translate

    return add


def objections(name: str, attributes: Mapping[str, Any], wanted: Sequence[bool]) -> list[str]:
    """What is wrong with a node, whatever its inputs are."""
    entry = OPS[name]
    found = []
    for attribute, value in attributes.items():
        allowed = entry.only.get(attribute)
        if attribute not in entry.attributes:
            found.append(f"the attribute {quoted(attribute)} is not supported")
        elif allowed is not None:
            refused = [
                v for v in (value if isinstance(value, list) else [value]) if v not in allowed
            ]
            if refused:
                shown = quoted(refused[0]) if isinstance(refused[0], str) else refused[0]
                found.append(f"{attribute} = {shown} is not supported")
    if entry.outputs is not None and any(wanted[entry.outputs :]):
        found.append(f"its outputs after number {entry.outputs - 1} are not supported")
    return found
