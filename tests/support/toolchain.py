"""How to compile a program against a built etch, as the build directory recorded it."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass, replace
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

    def precompiled(self, header: Path, folder: Path) -> "Toolchain":
        """One that begins each file with `header`, precompiled in `folder`. nvcc cannot do that."""
        if "nvcc" in Path(self.compiler).name:
            return self
        link = folder / header.name
        link.symlink_to(header)
        command = [self.compiler, *self.flags, *self.includes, "-x", "c++-header", str(header)]
        result = run([*command, "-o", f"{link}.gch"])
        if result.returncode:
            raise RuntimeError(result.stdout)
        return replace(self, flags=[*self.flags, "-include", str(link)])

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
