"""Compiles and runs the manual's snippets. Each page is one program.

A block marked `cpp` is at file scope, and one marked `cpp statements` is in `main`. A `cpp error`
must fail with the text of the next block, and a `cpp quoted` must stand in the source as it is.
"""

import os
import re
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.toolchain import ROOT, Toolchain, cores

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOOLCHAIN = Toolchain.of(Path(os.environ["ETCH_BUILD"]))


def blocks(page):
    return re.findall(r"^```(.*?)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def marked(page, mark):
    return "".join(text for kind, text in blocks(page) if kind == mark)


def build_and_run(page, statements):
    with tempfile.TemporaryDirectory(prefix="etch-docs-") as folder:
        source = Path(folder) / "page.cpp"
        source.write_text(f"{marked(page, 'cpp')}int main() {{\n{statements}}}\n")
        result = TOOLCHAIN.compile(source, "-o", f"{folder}/page", *TOOLCHAIN.libraries)
        if result.returncode != 0:
            return result.stdout
        result = subprocess.run(["./page"], cwd=folder, capture_output=True, text=True, check=False)
        return result.returncode and f"status {result.returncode}: {result.stderr}"


class Docs(unittest.TestCase):
    def test_each_page_compiles_and_runs(self):
        pages = [page for page in PAGES if marked(page, "cpp")]
        self.assertGreater(len(pages), 3)
        with ThreadPoolExecutor(cores()) as pool:
            faults = pool.map(lambda p: build_and_run(p, marked(p, "cpp statements")), pages)
        for page, fault in zip(pages, faults, strict=True):
            with self.subTest(page.name):
                self.assertFalse(fault, fault)

    def test_no_block_escapes(self):
        for page in PAGES:
            kinds = {kind for kind, _ in blocks(page)}
            known = {"cpp", "cpp statements", "cpp error", "cpp quoted"}
            self.assertLessEqual(kinds, known | {"sh", "text", "cmake", "python"}, page.name)

    def test_errors_are_as_shown(self):
        for page in PAGES:
            found = blocks(page)
            for (kind, text), (_, shown) in zip(found, found[1:], strict=False):
                if kind == "cpp error":
                    self.assertIn(shown.split("failed: ")[1].strip(), build_and_run(page, text))

    def test_quotations_are_in_the_source(self):
        folders = "dsl", "include", "tests"
        source = "".join(f.read_text() for name in folders for f in (ROOT / name).rglob("*.hpp"))
        for page in PAGES:
            for kind, text in blocks(page):
                self.assertTrue(kind != "cpp quoted" or text in source, text)

    def test_links_lead_somewhere(self):
        for page in PAGES:
            prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
            for target in re.findall(r"\]\(([^)#:]+)[)#]", prose):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")
