"""Changes to a whole graph that let its modules be written once, with the layers of `etch::nn`."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from etch_import.graph.folding import known
from etch_import.graph.layers import is_stored
from etch_import.graph.program import Program
from etch_import.graph.values import Scope, Value, common_scope, reachable
from etch_import.source.layers import layer_of
from etch_import.source.names import is_number


def users_of(program: Program) -> Mapping[Value, list[Value]]:
    users: dict[Value, list[Value]] = defaultdict(list)
    for value in program.values:
        for arg in value.args:
            users[arg].append(value)
    return users


def _drop_unused(program: Program) -> None:
    needed = reachable([value for _, value in program.outputs])
    program.values = [value for value in program.values if value in needed]


def store_weights_as_used(program: Program) -> None:
    """A weight that is only read transposed or reshaped is stored so."""
    users, results = users_of(program), {value for _, value in program.outputs}
    for value in program.values:
        source = value.args[0] if value.op != "weight" and is_stored(value) else None
        if source and source.op == "weight" and users[source] == [value] and source not in results:
            value.data, value.name, value.trainable = known(value), source.name, source.trainable
            value.op, value.args, value.options = "weight", (), ()
    _drop_unused(program)


def tie_output_layers(program: Program) -> None:
    """TorchScript writes a second copy of an embedding for the output layer that shares it."""
    tables = [v.args[1] for v in program.values if v.op == "embedding" and v.args[1].trainable]
    for value in program.values:
        own = value.args[1] if value.op == "linear" else None
        for table in tables if own and own.op == "weight" and not own.trainable else ():
            if (
                own
                and own.shape == table.shape
                and np.array_equal(np.asarray(own.data), np.asarray(table.data))
            ):
                value.args = (value.args[0], table, *value.args[2:])
    _drop_unused(program)


def place_stray_values(program: Program) -> None:
    """Moves a value into the module that it comes from and goes back to.

    An exporter's optimiser makes nodes that belong to no module.
    """
    origin: dict[Value, Scope] = {}
    for value in program.values:
        inner = (origin[x] for x in value.args if origin[x][: len(value.scope)] == value.scope)
        origin[value] = max(inner, key=len, default=value.scope) if value.args else ()
    users = users_of(program)
    for value in reversed(program.values):
        if users[value] and not layer_of(value):
            shared = common_scope(origin[value], *(user.scope for user in users[value]))
            value.scope = max(value.scope, shared, key=len)


def outside_lists(outer: Scope, inner: Scope) -> Scope:
    """`outer`, or the module around it if it is a list on the way to `inner`."""
    while (
        outer
        and len(outer) < len(inner)
        and is_number(inner[len(outer)])
        and not is_number(outer[-1])
    ):
        outer = outer[:-1]
    return outer


def hoist_shared_work(program: Program) -> None:
    """Moves a value out of the modules whose weights it does not need, if others read it too.

    A decoder's first layer may compute the mask or the angles that all its layers use.
    """
    depth: dict[Value, int] = {}  # of the innermost module whose weights it needs
    for value in program.values:
        inherited = (min(depth[x], len(common_scope(x.scope, value.scope))) for x in value.args)
        weighted = any(x.trainable for x in value.args) or layer_of(value) is not None
        depth[value] = len(value.scope) if weighted else max(inherited, default=0)
    users = users_of(program)
    for value in reversed(program.values):
        shared = common_scope(value.scope, *(user.scope for user in users[value]))
        value.scope = value.scope[: max(len(outside_lists(shared, value.scope)), depth[value])]
