"""Turns cases into C++ programs."""

from typing import Any

from .ops import OPS, Call, batch_norm, listed, tensor_type

Case = dict[str, Any]

PRELUDE = '#include "harness.hpp"\nusing namespace etch;\nnamespace {\n'


def quoted(names: list[str]) -> str:
    for name in names:
        if not (name.isascii() and name.isidentifier()):
            raise ValueError(f"{name!r} is not a valid name")
    return "{" + listed(f'"{name}"' for name in names) + "}"


def case_source(case: Case, number: int, with_call: bool = True) -> str:
    """The function `run_<number>`, which computes each tensor that has a reference."""
    if case["op"] not in OPS:
        raise ValueError(f"unknown op {case['op']!r}")
    groups: dict[str, list[dict[str, Any]]] = {"x": [], "c": []}
    operands = []
    for description in case["inputs"]:
        group = "x" if description["differentiable"] else "c"
        operands.append(f"std::get<{len(groups[group])}>({group})")
        groups[group].append(description)
    call = Call(operands, case["inputs"], case["attrs"])
    body = OPS[case["op"]](case["op"], call) if with_call else f"return {operands[0]};"

    types = {key: f"std::tuple<{listed(map(tensor_type, group))}>" for key, group in groups.items()}
    names = {key: quoted([each["name"] for each in group]) for key, group in groups.items()}
    parameters = f"[[maybe_unused]] const {types['x']}& x, [[maybe_unused]] const {types['c']}& c"
    checks = case.get("checks", ["out"])
    order = 2 if "hvp" in checks else 1 if "vjp" in checks else 0
    updates = ""
    for reference in case.get("references", []):
        kind, _, member = reference["name"].partition("/")
        if kind == "updated" and member in ("running_mean", "running_var"):
            updates += f"""
  files.write("updated.{member}", jit([]({parameters}) {{
    {batch_norm(call, member)}
  }}, TestExecutor{{}})(x, c));"""
    return f"""
constexpr auto op_{number} = []({parameters}) {{
    {body}
}};
void run_{number}(const conformance::Files& files) {{
  const auto x = files.read_all<{types["x"]}>("in", {names["x"]});
  const auto c = files.read_all<{types["c"]}>("in", {names["c"]});
  conformance::run<{order}>(op_{number}, files, x, c, {names["x"]});{updates}
}}
"""


def program(sources: dict[int, str]) -> str:
    """A program that runs the case whose number is its first argument."""
    table = listed(f"{{{number}, run_{number}}}" for number in sources)
    return f"""{PRELUDE}{"".join(sources.values())}
}}  // namespace
int main(int argc, char** argv) {{ return conformance::main({{argv, argv + argc}}, {{{table}}}); }}
"""
