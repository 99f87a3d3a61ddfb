"""Prints the table of ops in docs/import.md: scripts/import-python -m etch_import.op_table"""

from collections import defaultdict

import onnx

from etch_import import translation  # noqa: F401 (it enters the last ops)
from etch_import.onnx_file.nodes import NEWEST_OPSET
from etch_import.ops.registry import OPS


def _limits(name: str) -> str:
    entry = OPS[name]
    found = [entry.note] if entry.note else []
    if entry.fixed:
        version = min(NEWEST_OPSET, onnx.defs.onnx_opset_version())
        inputs = onnx.defs.get_schema(name, version).inputs
        found.append("known " + ", ".join(f"`{inputs[k].name}`" for k in entry.fixed))
    found += [f"`{key}` {', '.join(map(str, values))}" for key, values in entry.only.items()]
    return "; ".join([*found, *(["only its first output"] if entry.outputs == 1 else [])])


def op_table() -> str:
    rows: dict[str, list[str]] = defaultdict(list)
    for name in sorted(OPS):
        own = "ONNX Runtime's own" if OPS[name].private is not None else _limits(name)
        rows[own].append(name.removeprefix("com.microsoft."))
    lines = [f"| {', '.join(names)} | {limits} |\n" for limits, names in rows.items()]
    return "".join(["| ops | limits |\n|---|---|\n", *lines])


if __name__ == "__main__":
    print(op_table(), end="")
