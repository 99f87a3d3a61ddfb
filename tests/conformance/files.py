"""Turns a manifest of files into C++ that loads them, and judges what comes of it."""

import re
import tempfile
from pathlib import Path
from typing import Any

from support.arrays import Array, read_safetensors
from support.toolchain import run

from .compare import difference
from .ops import OPS, Call, batch_norm, listed, tensor_type
from .source import Case

LIBRARY_ERROR = 3  # as in harness.hpp

# What a message must say for each cause.
CAUSES = {
    "truncated": "truncated",
    "empty": "is empty",
    "lfs_pointer": "Git LFS",
    "html": "web page",
    "pickle": "pickle",
    "wrong_shape": "wrong shape",
    "missing_key": "missing key",
}
PARAMETERS = {"batch_norm": ["running_mean", "running_var", "weight", "bias"]}


def literal(text: str) -> str:
    """A C++ string that holds just this text."""
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'


def module(name: str, tensors: dict[str, dict[str, Any]]) -> tuple[list[str], str]:
    """The definitions that a tree with these keys needs, and its type."""
    if list(tensors) == [""]:
        stored = tensors[""]
        return [], tensor_type(
            stored | {"dtype": "f32" if "f" in stored["dtype"] else stored["dtype"]}
        )
    children: dict[str, dict[str, Any]] = {}
    for key, description in tensors.items():
        head, _, rest = key.partition(".")
        children.setdefault(head, {})[rest] = description
    if all(head.isdecimal() for head in children):
        heads = [str(k) for k in range(max(map(int, children)) + 1)]
    elif all(head.isascii() and head.isidentifier() for head in children):
        heads = list(children)
    else:
        raise ValueError(f"the keys {list(children)} are no members' names")
    definitions, types = [], []
    for k, head in enumerate(heads):
        needed, own = (
            module(f"{name}_{k}", children[head]) if head in children else ([], "nn::Identity")
        )
        definitions += needed
        types.append(own)
    if heads[0].isdecimal():
        return definitions, f"std::tuple<{listed(types)}>"
    members = listed(f"({own}, {head})" for own, head in zip(types, heads, strict=True))
    return [*definitions, f"struct {name} {{ ETCH_MODULE({name}, {members}); }};"], name


def member(key: str) -> str:
    code = "net"
    for word in key.split("."):
        code = f"std::get<{word}>({code})" if word.isdecimal() else f"{code}.{word}"
    return code


def layer_source(layer: dict[str, Any], state: dict[str, Any]) -> str:
    op, prefix = layer["op"], layer["prefix"]
    keys = [] if prefix is None else [prefix + p for p in PARAMETERS.get(op, ["weight", "bias"])]
    call = Call(["x", *(member(key) for key in keys if key in state)], [], layer["attrs"])
    if op not in OPS and op != "linear":
        raise ValueError(f"unknown op {op!r}")
    body = (
        call.of(op)
        if op == "linear"
        else batch_norm(call, "y")
        if op == "batch_norm"
        else OPS[op](op, call)
    )
    return f"[&](const auto& x) {{ {body} }}"


def file_source(case: Case, number: int, folder: Path) -> str:
    """The function `run_<number>`. It loads each array from the file, and again from memory."""
    path = literal(str(folder / case["file"]))
    definitions, lines = [], []
    for k, request in enumerate(case.get("read", [])):
        key = "" if request["key"] is None else f", {literal(request['key'])}"
        for name, source in (f"{k}", path), (f"{k}.memory", f"conformance::bytes_of({path})"):
            lines.append(f'files.write("{name}", load<{tensor_type(request)}>({source}{key}));')
    if "layers" in case:
        state = {tensor["key"]: tensor for tensor in case["state"]}
        definitions, net = module(f"Net{number}", state)
        given = read_safetensors(folder / case["io"])["input"]
        given_type = tensor_type({"dtype": given.dtype, "shape": given.shape})
        lines.append(f"const auto net = load<{net}>({path});")
        lines.append(
            f'const auto h0 = load<{given_type}>({literal(str(folder / case["io"]))}, "input");'
        )
        for k, layer in enumerate(case["layers"]):
            lines.append(
                f"const auto h{k + 1} = eval({layer_source(layer, state)}(h{k}), TestExecutor{{}});"
            )
        lines.append(f'files.write("out", h{len(case["layers"])});')
    if not lines:
        raise ValueError("it asks for nothing")
    return "\n".join(
        [*definitions, f"void run_{number}(const conformance::Files& files) {{", *lines, "}\n"]
    )


def judge_file(case: Case, folder: Path, command: list[str], scratch: Path) -> str | None:
    results = Path(tempfile.mkdtemp(dir=scratch))
    result = run([*command, str(results)], 120)
    if "refused" in case:
        path = str(folder / case["file"])
        if result.returncode != LIBRARY_ERROR or path not in result.stdout:
            return f"did not throw an etch::Error that names the file: {result.stdout[:300]}"
        said = re.search(CAUSES.get(case["refused"], "(?!)"), result.stdout.replace(path, ""))
        return None if said else f"does not give the cause {case['refused']}: {result.stdout[:300]}"
    if result.returncode != 0:
        return f"ended with status {result.returncode}: {result.stdout[:300]}"

    def got(name: str) -> Array:
        return read_safetensors(results / f"{name}.safetensors")["tensor"]

    for k, request in enumerate(case.get("read", [])):
        want = Array.of(request["dtype"], request["shape"], request["values"])
        for name in f"{k}", f"{k}.memory":
            if fault := difference(got(name), want, {"atol": 0, "rtol": 0, "peak_rtol": 0}):
                return f"array {name} {fault}"
    if "layers" in case:
        return difference(
            got("out"), read_safetensors(folder / case["io"])["out"], case["tolerance"]
        )
    return None
