"""A project outside the checkout gets etch in each of the ways that the manual gives."""

import json
import os
import shutil
import tempfile
import tomllib
import unittest
from pathlib import Path

from support.toolchain import ROOT, Toolchain, cores, run

BUILD = Path(os.environ["ETCH_BUILD"])


SOURCE = Path(__file__).parent / "consumer"
PARTS = {part for part in ("cuda", "mpi") if (BUILD / f"src/{part}/libetch_{part}.a").exists()}

QUIET_SEARCH = """
cmake_minimum_required(VERSION 3.21)
project(optional LANGUAGES CXX)
find_package(etch ${WANTED} QUIET)
if(etch_FOUND)
  message("etch is there")
else()
  message("etch is missing")
endif()
"""


class Consumer(unittest.TestCase):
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


class FromSource(Consumer):
    def test_fetch_content_from_git(self):
        repository = self.folder / "etch"
        shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".git", "build", "out"))
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        self.succeed(*git, "init", "--quiet", "--initial-branch=main")
        self.succeed(*git, "add", ".")
        self.succeed(*git, "commit", "--quiet", "--no-gpg-sign", "--message=etch")
        self.check_consumer(f"-DETCH_URL={repository.as_uri()}")


class Installed(Consumer):
    def moved_prefix(self):
        self.succeed("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        return (self.folder / "first").rename(self.folder / "second")

    def test_find_package_after_the_prefix_has_moved(self):
        self.check_consumer(f"-DCMAKE_PREFIX_PATH={self.moved_prefix()}", PARTS)

    def test_it_serves_its_own_version_and_earlier_ones(self):
        (self.folder / "CMakeLists.txt").write_text(QUIET_SEARCH)
        configure = ["cmake", "-S", self.folder, "-B", self.folder / "build", "-G", "Ninja"]
        configure.append(f"-DCMAKE_PREFIX_PATH={self.moved_prefix()}")
        answers = {"0.1": "there", "0.2": "there", "0.3": "missing", "1.0": "missing"}
        for version, answer in answers.items():
            with self.subTest(version):
                self.assertIn(f"etch is {answer}", self.succeed(*configure, f"-DWANTED={version}"))

    def test_the_importer_has_the_version_of_the_library(self):
        (folder,) = self.moved_prefix().glob("**/pkgconfig")
        pkg_config = ["env", f"PKG_CONFIG_PATH={folder}", "pkg-config"]
        version = self.succeed(*pkg_config, "--modversion", "etch").strip()
        package = tomllib.loads((ROOT / "tools/pyproject.toml").read_text())
        self.assertEqual(package["project"]["version"], version)
        # Imported source may use any name of this release, so an earlier one must not serve it.
        template = (ROOT / "tools/etch_import/templates/CMakeLists.txt.in").read_text()
        self.assertIn(f"find_package(etch {version.rpartition('.')[0]} ", template)

    def test_a_cpack_archive(self):
        self.succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        (archive,) = self.folder.glob("etch-*.tar.gz")
        self.succeed("tar", "-xf", archive, "-C", self.folder)
        self.check_consumer(f"-DCMAKE_PREFIX_PATH={str(archive).removesuffix('.tar.gz')}")

    def test_one_line_with_pkg_config(self):
        (folder,) = self.moved_prefix().glob("**/pkgconfig")
        pkg_config = ["env", f"PKG_CONFIG_PATH={folder}", "pkg-config"]
        self.assertIn("libzip", self.succeed(*pkg_config, "--print-requires", "etch"))
        mpi = ["-DWITH_MPI"] if "mpi" in PARTS else []
        lines = [
            ("g++", "mpi" if mpi else "", PARTS & {"mpi"}, [*mpi, SOURCE / "consumer.cpp"]),
            ("clang++-19", "", (), ["-Werror", SOURCE / "consumer.cpp"]),
        ]
        if "cuda" in PARTS:
            lines.append(("nvcc", "cuda", sorted(PARTS), [*mpi, SOURCE / "consumer.cu"]))
        for compiler, runs_as, parts, arguments in lines:
            with self.subTest(compiler):
                if not shutil.which(compiler):
                    self.skipTest(f"{compiler} is not installed")
                packages = [f"etch-{part}" for part in parts] or ["etch"]
                flags = self.succeed(*pkg_config, "--cflags", "--libs", *packages).split()
                self.succeed(compiler, *arguments, *flags, "-o", self.folder / "consumer")
                self.check_program(self.folder / "consumer", runs_as)

    def test_a_quiet_search_survives_each_missing_dependency(self):
        (self.folder / "CMakeLists.txt").write_text(QUIET_SEARCH)
        configure = ["cmake", "-S", self.folder, "-B", self.folder / "build", "-G", "Ninja"]
        configure.append(f"-DCMAKE_PREFIX_PATH={self.moved_prefix()}")
        # An empty value stops the search, as a failed one would end.
        hidden = [("LIBZIP_LIBRARY", ""), ("LIBZIP_INCLUDE_DIR", "")]
        for package in "Boost", "hwy", "ZLIB", "PNG", "JPEG", "MPI":
            hidden.append((f"CMAKE_DISABLE_FIND_PACKAGE_{package}", "ON"))
        for name, value in hidden:
            with self.subTest(name):
                forget = ["-ULIBZIP_*", "-UCMAKE_DISABLE_FIND_*"]
                said = self.succeed(*configure, *forget, f"-D{name}:STRING={value}")
                self.assertIn("etch is there" if name.endswith("MPI") else "etch is missing", said)
