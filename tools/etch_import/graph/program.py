"""A whole model as a graph, and the table that keeps one of each equal value while it is built."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from etch_import.graph.values import Scope, Value


@dataclass
class Program:
    inputs: list[Value]
    outputs: list[tuple[str, Value]]
    values: list[Value]  # all that the outputs need, each after its operands
    classes: dict[Scope, str]  # of the modules, where the exporter names them
    producer: str


def _identity(value: Value) -> Hashable:
    if value.op in ("input", "weight"):
        return value
    content: Hashable = None
    if value.op == "constant" and value.data is not None:
        formulas = value.data.dtype == object
        content = (
            tuple(value.data.flat) if formulas else hashlib.sha256(value.data.tobytes()).digest()
        )
    return value.op, value.dtype, value.shape, value.args, value.options, content


class Table:
    def __init__(self, recognised: Callable[[Value], Value | None]) -> None:
        self.values: list[Value] = []
        self._recognised = recognised
        self._by_identity: dict[Hashable, Value] = {}
        self._entered: dict[Value, Value] = {}

    def enter(self, value: Value, scope: Scope) -> Value:
        """Gives the value to use in its place. Those that are new belong to the scope."""
        if value not in self._entered:
            value.args = tuple(self.enter(arg, scope) for arg in value.args)
            identity = _identity(value)
            if identity in self._by_identity:
                self._entered[value] = self._by_identity[identity]
            elif better := self._recognised(value):
                self._entered[value] = self.enter(better, scope)
            else:
                value.scope = scope
                self._entered[value] = self._by_identity[identity] = value
                self.values.append(value)
        return self._entered[value]
