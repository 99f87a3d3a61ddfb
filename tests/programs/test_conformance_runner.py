"""The conformance runner fails what it should."""

import json
import os
import struct
import tempfile
import unittest
from pathlib import Path

from support.toolchain import ROOT, run

SHAPE = {"dtype": "f32", "shape": [2]}


def case(name, op="neg", **fields):
    return {
        "name": name,
        "group": "core",
        "op": op,
        "attrs": {},
        "inputs": [{"name": "input", "differentiable": False} | SHAPE],
        "checks": ["out"],
        "references": [{"name": "out"} | SHAPE],
        "tolerance": {"atol": 1e-6, "rtol": 0, "peak_rtol": 0},
    } | fields


CASES = [
    case("right"),
    case("wrong_value", "abs"),
    case("unknown", "frobnicate"),
    case("no_such_axis", "softmax", attrs={"dim": 5}),
    case("not_rejected", rejected="it is valid"),
    case("no_throw", throws="it is valid"),
    case("other_group", "frobnicate", group="nn"),
]


def write_cases(folder):
    """Every case has the input [1, -2] and expects [-1, 2]."""
    header = {
        f"{each['name']}/{key}": {"dtype": "F32", "shape": [2], "data_offsets": [start, start + 8]}
        for each in CASES
        for key, start in (("in/input", 0), ("out", 8))
    }
    text = json.dumps(header).encode()
    content = struct.pack("<Q", len(text)) + text + struct.pack("<4f", 1, -2, -1, 2)
    (folder / "tensors.safetensors").write_bytes(content)
    (folder / "cases.json").write_text(json.dumps({"format": 1, "cases": CASES}))


class Runner(unittest.TestCase):
    def conformance(self, folder, *arguments):
        build = ["--build", os.environ["ETCH_BUILD"]]
        return run([str(ROOT / "tests/conformance/run"), str(folder), *build, *arguments])

    def test_each_kind_of_failure_is_reported(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.assertIn("cases.json", self.conformance(folder).stdout)
        write_cases(folder)
        result = self.conformance(folder, "--group", "core")
        self.assertEqual(result.returncode, 1)
        lines = result.stdout.splitlines()
        failed = [line.split()[1].rstrip(":") for line in lines[:-1]]
        self.assertEqual(failed, [each["name"] for each in CASES[1:-1]])
        self.assertEqual(lines[-1], "1 passed, 5 failed")
