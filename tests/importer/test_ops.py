"""Random graphs against ONNX Runtime. ETCH_SEEDS=FIRST:END tries others."""

import os
import random

from importer.graphs import ImportTest
from importer.random_ops import FAMILIES

SEEDS = range(*map(int, os.environ.get("ETCH_SEEDS", "0:6").split(":")))


class RandomOps(ImportTest):
    def test_each_family(self):
        self.assert_match(
            {f"{make.__name__} {k}": make(random.Random(k)) for make in FAMILIES for k in SEEDS}
        )
