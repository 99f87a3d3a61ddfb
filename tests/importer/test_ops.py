"""Ops against ONNX Runtime. ETCH_SEEDS=FIRST:END tries other random graphs."""

import os
import random

from importer.data_sets import difference, run_program
from importer.graphs import Graph, ImportTest
from importer.random_ops import END, FAMILIES

SEEDS = range(*map(int, os.environ.get("ETCH_SEEDS", "0:6").split(":")))


class RandomOps(ImportTest):
    def test_each_family(self):
        self.assert_match(
            {f"{make.__name__} {k}": make(random.Random(k)) for make in FAMILIES for k in SEEDS}
        )


class BoundsFromTheEnd(ImportTest):
    @staticmethod
    def graph(bounds, step, lengths):
        """Slices an axis of 5 cells by `bounds(-length)`."""
        g = Graph()
        x, other = g.input(2, "total"), g.input("length")
        part = g.Slice(x, *bounds(g.Neg(g.extent(other, 0))), [1], [step])
        return g.giving(part, sizes=[{"total": 5, "length": length} for length in lengths])

    def test_they_match_and_a_length_of_zero_throws(self):
        slices = [
            (lambda back: (back, [END]), 1),
            (lambda back: ([0], back), 1),
            (lambda back: ([0], back), 2),
            (lambda back: (back, [-END]), -1),
            (lambda back: ([-1], back), -1),
        ]
        graphs = [self.graph(bounds, step, [0, 1, 3, 5]) for bounds, step in slices]
        folders = [self.imported(graph) for graph in graphs]
        for graph, folder, command in zip(graphs, folders, self.commands(folders), strict=True):
            self.assertNotIsInstance(command, str)
            (at_zero, _), *others = graph.data_sets()
            for inputs, expected in others:
                self.assertFalse(difference(run_program(command, inputs, folder), expected))
            with self.assertRaisesRegex(RuntimeError, "length"):
                run_program(command, at_zero, folder)
