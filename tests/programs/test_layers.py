"""The passes ask primitives and back ends, and name none of them."""

import re
import unittest

from support.toolchain import ROOT

FOLDERS = "src/program", "dsl/etch/dsl/passes", "dsl/etch/dsl/transforms"
BACK_ENDS = r"(?i:host|cuda|device|gpu|cudnn|cublas|winograd)"


class Layers(unittest.TestCase):
    def test_no_pass_names_an_op_or_a_back_end(self):
        listing = (ROOT / "dsl/etch/dsl/graph/opcodes.hpp").read_text()
        ops = re.findall(r"struct (\w+)[,>]", listing)
        self.assertGreater(len(ops), 60)
        pattern = rf"\bopcode<|\bdsl::({'|'.join(ops)})\b|{BACK_ENDS}"
        for folder in FOLDERS:
            files = list((ROOT / folder).iterdir())
            self.assertTrue(files)
            for file in files:
                with self.subTest(file.name):
                    self.assertEqual([m[0] for m in re.finditer(pattern, file.read_text())], [])
