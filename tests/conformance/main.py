"""Turns a folder of reference cases into C++ against etch's public API, and runs it."""

import argparse
import json
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from support.arrays import Array, read_safetensors
from support.toolchain import ROOT, Toolchain, cores, run

from .compare import difference
from .files import LIBRARY_ERROR, file_source, judge_file
from .source import Case, case_source, program

CASES_PER_PROGRAM = 24
SECONDS_PER_CASE = 120
HARNESS = Path(__file__).with_name("harness.hpp")

Verdicts = dict[int, str | None]  # why each case failed, or None


def first_error(output: str) -> str:
    lines = output.splitlines() or [""]
    return next((line for line in lines if "error" in line), lines[0])[:300]


@dataclass
class Suite:
    folder: Path
    cases: list[Case]
    tensors: dict[str, Array]
    toolchain: Toolchain
    scratch: Path
    settings: list[str]  # as in --again-with

    def build(self, sources: dict[int, str], *arguments: str) -> tuple[Path, str | None]:
        """A program of these cases, and the compiler's complaint if it has one."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        (folder / "cases.cpp").write_text(program(sources))
        include = f"-I{HARNESS.parent}"
        output = ["-o", str(folder / "cases")]
        result = self.toolchain.compile(folder / "cases.cpp", include, *output, *arguments)
        return folder / "cases", first_error(result.stdout) if result.returncode else None

    def run_together(self, sources: dict[int, str]) -> Verdicts:
        """If the program does not compile, its halves are tried, to find the cases at fault."""
        executable, complaint = self.build(sources, *self.toolchain.libraries)
        if complaint is None:
            return {number: self.judge_all(executable, number) for number in sources}
        if len(sources) == 1:
            return dict.fromkeys(sources, f"does not compile: {complaint}")
        items = list(sources.items())
        halves = items[: len(items) // 2], items[len(items) // 2 :]
        return self.run_together(dict(halves[0])) | self.run_together(dict(halves[1]))

    def run_rejected(self, number: int, source: str) -> Verdicts:
        if self.build({number: source}, *self.toolchain.check_only)[1] is None:
            return {number: "compiles, but must be rejected"}
        control = case_source(self.cases[number], number, with_call=False)
        complaint = self.build({number: control}, *self.toolchain.check_only)[1]
        return {number: complaint and f"fails even without the call: {complaint}"}

    def judge_all(self, executable: Path, number: int) -> str | None:
        command = [*self.toolchain.launcher, str(executable)]
        if fault := self.judge(command, number):
            return fault
        for entry in self.settings:
            word, _, setting = entry.rpartition(":")
            if word not in self.cases[number].get("op", ""):
                continue
            if fault := self.judge(["env", setting, *command], number):
                return f"with {setting}, {fault}"
        return None

    def judge(self, command: list[str], number: int) -> str | None:
        case = self.cases[number]
        if "file" in case:
            return judge_file(case, self.folder, [*command, str(number)], self.scratch)
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        prefix = case["name"] + "/"
        own = {k.removeprefix(prefix): v for k, v in self.tensors.items() if k.startswith(prefix)}
        for key, tensor in own.items():
            if key.split("/")[0] in ("in", "tangent", "cotangent"):
                (folder / f"{key.replace('/', '.')}.raw").write_bytes(tensor.data)
        try:
            result = run([*command, str(number), str(folder)], SECONDS_PER_CASE)
        except subprocess.TimeoutExpired:
            return f"did not finish in {SECONDS_PER_CASE} s"
        if "throws" in case:
            return None if result.returncode == LIBRARY_ERROR else "did not throw an etch::Error"
        if result.returncode != 0:
            return f"ended with status {result.returncode}: {first_error(result.stdout)}"

        for name in (reference["name"] for reference in case["references"]):
            for key in ("out", "out.jit") if name == "out" else (name.replace("/", "."),):
                path = folder / f"{key}.safetensors"
                if name not in own or not path.exists():
                    return f"{name} is missing"
                if fault := difference(
                    read_safetensors(path)["tensor"], own[name], case["tolerance"]
                ):
                    return f"{key} {fault}"
        return None

    def run(self) -> Verdicts:
        verdicts: Verdicts = {}
        sources = {}
        for number, case in enumerate(self.cases):
            try:
                sources[number] = (
                    file_source(case, number, self.folder)
                    if "file" in case
                    else case_source(case, number)
                )
            except (KeyError, ValueError, IndexError, TypeError, OSError) as error:
                verdicts[number] = (
                    str(error) if type(error) is ValueError else f"bad case: {error!r}"
                )
        rejected = {n: sources.pop(n) for n in list(sources) if "rejected" in self.cases[n]}
        items = list(sources.items())
        programs = max(-(-len(items) // CASES_PER_PROGRAM), min(cores(), len(items)))
        with ThreadPoolExecutor(cores()) as pool:
            jobs = [
                pool.submit(self.run_together, dict(items[k::programs])) for k in range(programs)
            ]
            jobs += [pool.submit(self.run_rejected, *item) for item in rejected.items()]
            for job in jobs:
                verdicts |= job.result()
        return verdicts


def read_cases(folder: Path, group: str | None) -> tuple[list[Case], dict[str, Array]]:
    path = folder / ("manifest.json" if (folder / "manifest.json").exists() else "cases.json")
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        if content["format"] != 1:
            raise ValueError(f"its format is {content['format']}, not 1")
        cases = [case for case in content["cases"] if group in (None, case["group"])]
        if not cases:
            raise ValueError("it has no cases" + (f" in the group {group}" if group else ""))
        path = folder / "tensors.safetensors"
        needs_tensors = any("rejected" not in case and "file" not in case for case in cases)
        return cases, read_safetensors(path) if needs_tensors else {}
    except (OSError, ValueError, KeyError, TypeError, struct.error) as error:
        sys.exit(f"conformance: cannot use {path}: {error}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/conformance/run", description=__doc__)
    parser.add_argument("cases", type=Path, metavar="CASES_DIR")
    parser.add_argument("--group", help="run only this group: core, window or nn")
    parser.add_argument(
        "--build", type=Path, help="an existing build (default: make build/release)"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--again-with",
        action="append",
        default=[],
        metavar="[WORD:]NAME=VALUE",
        help="run each case, or each with WORD in its op, once more with this in its environment",
    )
    arguments = parser.parse_args()
    cases, tensors = read_cases(arguments.cases, arguments.group)
    on_cuda = arguments.device == "cuda"
    if arguments.build is None:
        targets = ["-DETCH_CUDA=ON", "etch_cuda", "has_gpu"] if on_cuda else ["etch"]
        if status := subprocess.run([ROOT / "scripts/build", *targets], check=False).returncode:
            return status
        arguments.build = ROOT / "build/release"

    toolchain = Toolchain.of(arguments.build, arguments.device)
    toolchain.flags.append("-O1")
    if (probe := run([*toolchain.launcher, "true"])).returncode:
        print(probe.stdout, end="")
        return probe.returncode
    with tempfile.TemporaryDirectory(prefix="etch-conformance-") as scratch:
        if len(cases) > CASES_PER_PROGRAM:  # enough to repay it
            toolchain = toolchain.precompiled(HARNESS, Path(scratch))
        verdicts = Suite(
            arguments.cases.resolve(),
            cases,
            tensors,
            toolchain,
            Path(scratch),
            arguments.again_with,
        ).run()
    failures = {number: why for number, why in sorted(verdicts.items()) if why}
    for number, why in failures.items():
        print(f"FAILED {cases[number]['name']}: {why}")
    print(f"{len(cases) - len(failures)} passed, {len(failures)} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
