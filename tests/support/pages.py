"""The manual's pages as programs. Each page is one.

A block marked `cpp` is at file scope, and one marked `cpp statements` is in `main`.
"""

import re
import subprocess
import tempfile
from pathlib import Path

from support.toolchain import ROOT, Toolchain

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page: Path) -> list[tuple[str, str]]:
    return re.findall(r"^```(.*?)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def marked(page: Path, mark: str) -> str:
    return "".join(text for kind, text in blocks(page) if kind == mark)


def part_of(page: Path) -> str | None:
    """What its program needs: "cpu", "cuda" or "mpi". None if it has no program."""
    code = marked(page, "cpp")
    if found := re.search(r"#include <etch/(cuda|mpi)\.", code):
        return found[1]
    return "cpu" if code else None


def run_page(page: Path, build: Path, statements: str | None = None) -> tuple[str, str]:
    """What goes wrong when the page is compiled and run, or nothing; and what it prints."""
    toolchain = Toolchain.of(build, part_of(page) or "cpu")
    statements = statements or marked(page, "cpp statements")
    with tempfile.TemporaryDirectory(prefix="etch-docs-") as folder:
        source = Path(folder) / "page.cpp"
        source.write_text(f"{marked(page, 'cpp')}int main() {{\n{statements}}}\n")
        result = toolchain.compile(source, "-o", f"{folder}/page", *toolchain.libraries)
        if result.returncode != 0:
            return result.stdout, ""
        command = [*toolchain.launcher, "./page"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        fault = f"status {result.returncode}: {result.stderr}" if result.returncode else ""
        return fault, result.stdout
