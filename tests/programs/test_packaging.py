"""A project outside the checkout gets etch::etch from an installation, or with FetchContent."""

import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path

from support.toolchain import ROOT, Toolchain, cores, run

BUILD = Path(os.environ["ETCH_BUILD"])


class Packaging(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="etch-consumer-")))

    def succeed(self, *command):
        result = run([str(word) for word in command])
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stdout

    def check_consumer(self, option):
        source = shutil.copytree(Path(__file__).parent / "consumer", self.folder / "source")
        build = self.folder / "build"
        compiler = f"-DCMAKE_CXX_COMPILER={Toolchain.of(BUILD).compiler}"
        listing = "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        options = ["-DETCH_MAX_NODES=54321", option]
        self.succeed("cmake", "-S", source, "-B", build, "-G", "Ninja", compiler, listing, *options)
        self.succeed("cmake", "--build", build, "--parallel", cores())
        self.assertEqual(self.succeed(build / "consumer"), "[2. 4. 6.]\n")
        for entry in json.loads((build / "compile_commands.json").read_text()):
            self.assertNotRegex(entry["file"], "/(tests|examples|benchmarks)/")
            if entry["file"].endswith("consumer.cpp"):
                self.assertNotRegex(entry["command"], "-W|-march")
                self.assertRegex(entry["command"], "-DETCH_MAX_NODES=54321 .*-fconstexpr")

    def test_find_package_after_the_prefix_has_moved(self):
        self.succeed("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        moved = (self.folder / "first").rename(self.folder / "second")
        self.check_consumer(f"-DCMAKE_PREFIX_PATH={moved}")

    def test_fetch_content(self):
        self.check_consumer(f"-DETCH_SOURCE={ROOT}")
