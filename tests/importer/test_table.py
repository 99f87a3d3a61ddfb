"""The table of ops: the manual shows it, and it leaves no attribute of ONNX's unconsidered."""

import unittest

import numpy as np
import onnx
from etch_import.onnx_file.nodes import NEWEST_OPSET, OLDEST_OPSET
from etch_import.op_table import op_table
from etch_import.ops.registry import OPS
from support.toolchain import ROOT

from importer.data_sets import difference


class Table(unittest.TestCase):
    def test_the_manual_has_it(self):
        self.assertIn(op_table(), (ROOT / "docs/import.md").read_text())

    def test_the_attributes_that_are_refused_whatever_their_value(self):
        refused = {
            f"{name}.{attribute}"
            for name, entry in OPS.items()
            for opset in range(OLDEST_OPSET, NEWEST_OPSET + 1)
            if entry.private is None and onnx.defs.has(name, opset)
            for attribute in set(onnx.defs.get_schema(name, opset).attributes) - entry.attributes
        }
        recurrent = {
            f"{op}.activation_{n}" for op in ("LSTM", "GRU", "RNN") for n in ("alpha", "beta")
        }
        constants = {
            f"Constant.{name}" for name in ("sparse_value", "value_string", "value_strings")
        }
        self.assertEqual(refused, recurrent | constants)


class Comparison(unittest.TestCase):
    def test_it_finds_each_kind_of_difference(self):
        right = np.array([100, -np.inf, np.nan, 0], np.float32)
        self.assertFalse(difference([right + np.float32(0.009)], [right]))
        for wrong in (
            [right + np.float32(0.011)],
            [np.nan_to_num(right, neginf=-np.inf)],
            [np.abs(right)],
            [np.where(right == 0, np.nan, right)],
            [right[None]],
            [right.astype(np.float64)],
            [],
        ):
            self.assertTrue(difference(wrong, [right]))
        self.assertTrue(difference([np.array([10**9])], [np.array([10**9 + 1])]))
