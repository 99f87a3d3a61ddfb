"""Imports three published models, and measures them. Run it with benchmarks/peers/python.

It gives the cost of compiling each program and its size, and then its speed beside the same model
written by hand and beside ONNX Runtime. Each side's best round counts.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from compile_time import BUILD, GXX, INCLUDES, ROOT, YARDSTICK, cost

MODELS = ROOT / "build/published"
IMPORTS = BUILD / "benchmarks/imports"
# Each is a model and the sizes of its inputs.
WORKLOADS = [
    "minilm_1x12",
    "minilm_1x128",
    "minilm_32x64",
    "resnet50_1",
    "resnet50_8",
    "vit_1",
    "vit_8",
]

SOURCE = """#include "workload.hpp"
#include "{model}/{model}.hpp"

using namespace etch;
using namespace imported::{model};

namespace {{
template <int Length>
constexpr auto step = [](auto executor, std::int64_t samples) {{
  Rng rng{{0}};
  const auto forward = [](const {name}& net, const auto&... inputs) {{ return net(inputs...); }};
  auto run = jit(forward, executor).freeze(load<{name}>("{weights}"));
  {call}
}};
const bool added = {workloads};
}}
"""
ON_TOKENS = """const Sizes sizes{batch_size = samples, sequence_length = Length};
  return step_of(std::move(run), random_labels<batch_size, sequence_length>(rng, 30000, sizes),
                 ones<AttentionMask>(sizes), zeros<TokenTypeIds>(sizes));"""
ON_PIXELS = "return step_of(std::move(run), normal<PixelValues>(rng, {batch = samples}));"


def sizes_of(workload: str) -> list[int]:
    return [int(size) for size in workload.partition("_")[2].split("x")]


def import_model(model: str) -> None:
    out, name = IMPORTS / model, model.capitalize()
    command = [str(ROOT / "scripts/import"), str(MODELS / model / "model.onnx"), "--force"]
    subprocess.run([*command, "--out", out, "--name", name], check=True, stdout=subprocess.DEVNULL)
    added = [
        f'add_large_workload("imported_{own}", {sizes_of(own)[0]}, step<{sizes_of(own)[-1]}>)'
        for own in WORKLOADS
        if own.startswith(model)
    ]
    call = ON_TOKENS if model == "minilm" else ON_PIXELS
    weights, workloads = out / f"{model}.safetensors", " && ".join(added)
    text = SOURCE.format(model=model, name=name, weights=weights, call=call, workloads=workloads)
    (IMPORTS / f"{model}.cpp").write_text(text)


def print_costs(model: str, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        yardstick, program = Path(folder, "yardstick.cpp"), Path(folder, "program")
        yardstick.write_text(YARDSTICK)
        commands = ["g++", str(yardstick)], [*GXX, str(IMPORTS / model / "main.cpp"), *INCLUDES]
        costs = [[cost(command, folder) for command in commands] for _ in range(rounds)]
        (unit, _), (own, memory) = map(min, zip(*costs, strict=True))
        libraries = json.loads((BUILD / "toolchain-cpu.json").read_text())["libraries"].split(";")
        subprocess.run(["g++", "-s", f"{program}.o", *libraries, "-o", program], check=True)
        lines = (IMPORTS / model / f"{model}.hpp").read_text().count("\n")
        print(
            f"{model}: {lines} lines, {own / unit:.2f} yardsticks ({own:.1f} s / {unit:.1f} s), "
            f"{memory:.2f} GB, {program.stat().st_size / 1e6:.2f} MB stripped",
            flush=True,
        )


def best_ms(*command: str | Path) -> float:
    lines = subprocess.check_output(command, text=True).splitlines()
    return min(float(json.loads(line)["ms"]) for line in lines)


def print_speeds(workload: str, rounds: int) -> None:
    program, peer = BUILD / "benchmarks/published", ROOT / "benchmarks/peers/ort_peer.py"
    commands: list[list[str | Path]] = [
        [program, "--unchecked", f"imported_{workload}"],
        [program, "--unchecked", workload],
        [sys.executable, peer, workload, "--mode", "all_threads"],
    ]
    times = [[best_ms(*command) for command in commands] for _ in range(rounds)]
    own, by_hand, theirs = map(min, zip(*times, strict=True))
    print(
        f"{workload}: imported {own:.4g} ms, {own / by_hand:.3f} of the time by hand; "
        f"ONNX Runtime {theirs:.4g} ms, ratio {theirs / own:.2f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="only the speeds of: " + " ".join(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.chdir(ROOT)
    subprocess.run([sys.executable, "benchmarks/peers/export_models.py", MODELS], check=True)
    models = list(dict.fromkeys(workload.partition("_")[0] for workload in WORKLOADS))
    for model in models:
        import_model(model)
    subprocess.run(["scripts/build", "-DETCH_BUILD_BENCHMARKS=ON", "published"], check=True)
    for model in [] if arguments.workloads else models:
        print_costs(model, arguments.rounds)
    for workload in arguments.workloads or WORKLOADS:
        print_speeds(workload, arguments.rounds)


if __name__ == "__main__":
    main()
