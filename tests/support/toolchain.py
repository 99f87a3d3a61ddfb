"""How to compile a program against a built etch, as the build directory recorded it."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    flags: list[str]
    includes: list[str]
    libraries: list[str]
    launcher: list[str]  # what its programs run under
    check_only: list[str]  # flags that stop the compiler early

    @staticmethod
    def of(build: Path, device: str = "cpu") -> "Toolchain":
        recipe = json.loads((build / f"toolchain-{device}.json").read_text())

        def items(key: str) -> list[str]:
            return [item for item in recipe[key].split(";") if item]

        return Toolchain(
            recipe["compiler"],
            ["-std=c++20", *shlex.split(recipe["flags"]), *items("options")],
            [f"-I{folder}" for folder in items("includes")],
            items("libraries"),
            items("launcher"),
            items("check_only"),
        )

    def compile(self, source: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        return run([self.compiler, *self.flags, *self.includes, str(source), *arguments])


def run(command: list[str], timeout: float | None = None) -> subprocess.CompletedProcess[str]:
    """Runs a command in the C locale, with both of its streams in `stdout`."""
    return subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
        timeout=timeout,
        env=os.environ | {"LC_ALL": "C"},
    )


def cores() -> int:
    return len(os.sched_getaffinity(0))
