"""A project outside the checkout gets etch in each of the ways that the manual gives."""

import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path

from support.toolchain import ROOT, Toolchain, cores, run

BUILD = Path(os.environ["ETCH_BUILD"])


SOURCE = Path(__file__).parent / "consumer"
PARTS = {part for part in ("cuda", "mpi") if (BUILD / f"src/{part}/libetch_{part}.a").exists()}


class Packaging(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="etch-consumer-")))

    def succeed(self, *command):
        result = run([str(word) for word in command])
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stdout

    def check_program(self, program, part=""):
        launcher = {"cuda": [BUILD / "with-gpu"], "mpi": [ROOT / "scripts/launch", 1], "": []}[part]
        if part == "cuda":
            self.succeed("cmake", "--build", BUILD, "--target", "has_gpu")
            if run([str(*launcher), "true"]).returncode:
                return
        self.assertEqual(self.succeed(*launcher, program), "[2. 4. 6.]\n")

    def check_consumer(self, option, parts=()):
        source = shutil.copytree(SOURCE, self.folder / "source")
        build = self.folder / "build"
        compiler = f"-DCMAKE_CXX_COMPILER={Toolchain.of(BUILD).compiler}"
        listing = "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        options = ["-DETCH_MAX_NODES=54321", option, f"-DPARTS={';'.join(parts)}"]
        self.succeed("cmake", "-S", source, "-B", build, "-G", "Ninja", compiler, listing, *options)
        self.succeed("cmake", "--build", build, "--parallel", cores())
        for part in "", *parts:
            self.check_program(build / f"consumer{part}", part)
        for entry in json.loads((build / "compile_commands.json").read_text()):
            self.assertNotRegex(entry["file"], "/(tests|examples|benchmarks)/")
            if "consumer.c" in entry["file"]:
                self.assertNotRegex(entry["command"], " -W| --Werror|-march")
                self.assertRegex(entry["command"], "-DETCH_MAX_NODES=54321 .*-fconstexpr")

    def moved_prefix(self):
        self.succeed("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        return (self.folder / "first").rename(self.folder / "second")

    def test_find_package_after_the_prefix_has_moved(self):
        self.check_consumer(f"-DCMAKE_PREFIX_PATH={self.moved_prefix()}", PARTS)

    def test_fetch_content_from_git(self):
        repository = self.folder / "etch"
        shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".git", "build", "out"))
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        self.succeed(*git, "init", "--quiet", "--initial-branch=main")
        self.succeed(*git, "add", ".")
        self.succeed(*git, "commit", "--quiet", "--no-gpg-sign", "--message=etch")
        self.check_consumer(f"-DETCH_URL={repository.as_uri()}")

    def test_a_cpack_archive(self):
        self.succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        (archive,) = self.folder.glob("etch-*.tar.gz")
        self.succeed("tar", "-xf", archive, "-C", self.folder)
        self.check_consumer(f"-DCMAKE_PREFIX_PATH={str(archive).removesuffix('.tar.gz')}")

    def test_one_line_with_pkg_config(self):
        (folder,) = self.moved_prefix().glob("**/pkgconfig")
        compiler = Toolchain.of(BUILD).compiler
        lines = {
            "": [compiler, SOURCE / "consumer.cpp"],
            "mpi": [compiler, "-DWITH_MPI", SOURCE / "consumer.cpp"],
            "cuda": ["nvcc", SOURCE / "consumer.cu"],
        }
        for part in "", *PARTS:
            with self.subTest(part):
                package = f"etch-{part}".rstrip("-")
                flags = self.succeed(
                    "env", f"PKG_CONFIG_PATH={folder}", "pkg-config", "--cflags", "--libs", package
                )
                self.succeed(*lines[part], *flags.split(), "-o", self.folder / "consumer")
                self.check_program(self.folder / "consumer", part)
