#!/usr/bin/env python3
"""Times single ops beside PyTorch: forward alone, and forward with every gradient.

Both sides take row-major tensors, and PyTorch runs eagerly. The shapes are drawn from a seed.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
from pathlib import Path

from sweep_ops import Case, draw_cases

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "build/release/benchmarks"
NAMES = "xyz"


def source(case: Case) -> str:
    types = [f"Tensor<{', '.join(map(str, [case.element, *shape]))}>" for shape in case.shapes]
    operands = "".join(f"const auto& {NAMES[k]} = std::get<{k}>(all); " for k in range(len(types)))
    return f"""namespace of_{case.name} {{
using All = std::tuple<{", ".join(types)}>;
constexpr auto op = [](const All& all) {{ {operands}return {case.etch}; }};
using Y = decltype(eval(op(All{{}})));
constexpr auto both = [](const All& all, const Y& c) {{
  return vjp([&c](const All& at) {{ return static_cast<void>(c), op(at); }}, all, c);
}};
const bool forward = add_workload("{case.name}", 1, [](auto executor, std::int64_t) {{
  return step_of(jit(op, executor), drawn<All>());
}});
const bool backward = add_workload("{case.name}+grad", 1, [](auto executor, std::int64_t) {{
  return step_of(jit(both, executor), drawn<All>(), drawn<Y>());
}});
}}
"""


PRELUDE = """#include "workload.hpp"
using namespace etch;
namespace {
template <class Tree>
Tree drawn() {
  Tree tree;
  Rng rng{0};
  for_each_parameter([&]<class X>(X& x) { x = normal<X>(rng); }, tree);
  return tree;
}
"""


def build(cases: list[Case]) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for part in 0, 1:
        path = FOLDER / f"sweep{part}.cpp"
        text = PRELUDE + "".join(map(source, cases[part::2])) + "}\n"
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
    subprocess.run([ROOT / "scripts/build", "-DETCH_BUILD_BENCHMARKS=ON", "sweep"], check=True)


def best_times(
    case: Case, peer: "subprocess.Popen[str]", rounds: int, seconds: str
) -> dict[tuple[str, str], float]:
    """The best of some alternating rounds, by peer and name. The first checks etch's result."""
    assert peer.stdin and peer.stdout
    best: dict[tuple[str, str], float] = {}
    names = [case.name, case.name + "+grad"]
    for number in range(rounds):
        command = [os.fspath(FOLDER / "sweep"), *names, "--seconds", seconds] + ["--memory"] * (
            number > 0
        )
        lines = subprocess.check_output(command, text=True).splitlines()
        print(json.dumps(vars(case)), file=peer.stdin, flush=True)
        for record in map(json.loads, lines + [peer.stdout.readline() for _ in names]):
            key = record["peer"], record["workload"]
            best[key] = min(record["ms"], best.get(key, math.inf))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="only the ops whose names hold one of these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", default="0.1")
    arguments = parser.parse_args()
    cases = draw_cases(random.Random(arguments.seed))
    build(cases)
    cases = [case for case in cases if any(word in case.name for word in arguments.ops or [""])]
    command = [
        ROOT / "benchmarks/peers/python",
        ROOT / "benchmarks/peers/torch_ops.py",
        arguments.seconds,
    ]
    ratios = []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:
        for case in cases:
            best = best_times(case, peer, arguments.rounds, arguments.seconds)
            line = f"{case.name:24}"
            for name in case.name, case.name + "+grad":
                ratios.append(best["torch-eager", name] / best["etch", name])
                line += f"{best['etch', name]:9.3f} ms {ratios[-1]:6.2f}"
            print(line, "  ", *case.shapes[:2], flush=True)
    print(f"lowest ratio {min(ratios):.2f}, geometric mean {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
