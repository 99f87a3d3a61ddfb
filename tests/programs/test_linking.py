"""Programs of several files and libraries: nothing of one may reach another."""

import os
import tempfile
import unittest
from pathlib import Path

from support.toolchain import Toolchain, run

TOOLCHAIN = Toolchain.of(Path(os.environ["ETCH_BUILD"]))
SOURCES = Path(__file__).with_name("linking")


class Linking(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="etch-linking-")))

    def build(self, source, name, *flags):
        target = str(self.folder / name)
        result = TOOLCHAIN.compile(SOURCES / source, *flags, "-o", target, *TOOLCHAIN.libraries)
        self.assertEqual(result.returncode, 0, result.stdout)
        return target

    def test_each_library_runs_its_own_plans_and_flags_change_no_bit(self):
        shared = ["-shared", "-fPIC", "-O2"]
        daring = ["-O3", "-march=native", "-ffp-contract=fast"]
        first = self.build("plugin.cpp", "first.so", *shared, "-DNUMBER=1")
        second = self.build("plugin.cpp", "second.so", *shared, *daring, "-DNUMBER=2")
        result = run([self.build("loader.cpp", "loader", "-O1"), first, second, first], timeout=60)
        self.assertEqual(result.returncode, 0, result.stdout)
        *lines, last = [line.split() for line in result.stdout.splitlines()]
        self.assertEqual([line[:2] for line in lines], [["1", "1"], ["2", "2"], ["1", "1"]])
        self.assertEqual(len({line[2] for line in lines}), 1, result.stdout)
        self.assertEqual(last, ["at", "exit", "200"])
