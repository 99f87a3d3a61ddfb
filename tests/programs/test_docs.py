"""Compiles and runs the manual's snippets. Those for CUDA are with its other programs.

A `cpp error` must fail with the text of the next block, and a `cpp quoted` must stand in the source
as it is. The kernels that a page shows must be those that it prints.
"""

import os
import re
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.pages import PAGES, blocks, marked, part_of, run_page
from support.toolchain import ROOT, cores

BUILD = Path(os.environ["ETCH_BUILD"])


class Docs(unittest.TestCase):
    def test_each_page_compiles_and_runs(self):
        parts = {part for part in ("cpu", "mpi") if (BUILD / f"toolchain-{part}.json").exists()}
        pages = [page for page in PAGES if part_of(page) in parts]
        self.assertGreater(len(pages), 3)
        with ThreadPoolExecutor(cores()) as pool:
            results = pool.map(lambda page: run_page(page, BUILD), pages)
        for page, (fault, output) in zip(pages, results, strict=True):
            with self.subTest(page.name):
                self.assertFalse(fault, fault)
                for line in re.findall(r"^kernel \d+:.*", marked(page, "text"), re.MULTILINE):
                    self.assertIn(line.removesuffix("..."), output)

    def test_the_reference_names_every_op(self):
        headers = "".join(f.read_text() for f in (ROOT / "include/etch/ops").glob("*.hpp"))
        public = re.sub(r"^namespace detail \{.*?^\}  // namespace", "", headers, flags=re.S | re.M)
        names = set(
            re.findall(r"^(?:inline )?constexpr \S+ ([a-z_]\w*?)(?:[123]d)?(?:\(| =)", public, re.M)
        )
        self.assertGreater(len(names), 60)
        reference = (ROOT / "docs/ops.md").read_text()
        self.assertEqual([n for n in names if not re.search(rf"`{n}([123]d)?\b", reference)], [])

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
                    fault, _ = run_page(page, BUILD, text)
                    self.assertIn(shown.split("failed: ")[1].strip(), fault)

    def test_quotations_are_in_the_source(self):
        folders = "dsl", "include", "src", "tests"
        source = "".join(f.read_text() for name in folders for f in (ROOT / name).rglob("*.?pp"))
        for page in PAGES:
            for kind, text in blocks(page):
                self.assertTrue(kind != "cpp quoted" or text in source, text)

    def test_links_lead_somewhere(self):
        for page in PAGES:
            prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
            for target in re.findall(r"\]\(([^)#:]+)[)#]", prose):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")
