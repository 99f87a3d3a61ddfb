"""Installed by pip outside the checkout, the tool takes a model to a running program."""

import shutil
import sys

from support.toolchain import ROOT, cores, run

from importer import networks
from importer.data_sets import difference, run_program
from importer.graphs import BUILD, ImportTest


class Installation(ImportTest):
    def succeed(self, *command):
        result = run(["env", "--unset=PYTHONPATH", f"--chdir={self.folder}", *map(str, command)])
        self.assertEqual(result.returncode, 0, result.stdout)

    def repository(self):
        copy = self.folder / "repository"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "out"))
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        self.succeed(*git, "init", "--quiet")
        self.succeed(*git, "add", ".")
        self.succeed(*git, "commit", "--quiet", "--no-gpg-sign", "--message=etch")
        return copy

    def pip(self, *arguments):
        if not (self.folder / "venv").exists():
            self.succeed(sys.executable, "-m", "venv", "venv")
        self.succeed("venv/bin/pip", *arguments)

    def install(self, package):
        self.pip(
            "install", "--no-compile", "--constraint", ROOT / "tools/requirements.txt", package
        )

    def check_a_model(self, *options):
        graph, build = networks.transformer(), self.folder / "my net/build"
        self.succeed("venv/bin/etch-import", self.saved(graph), "--out", "my net")
        self.succeed("cmake", "-S", "my net", "-B", build, *options)
        self.succeed("cmake", "--build", build, "--parallel", cores())
        for inputs, expected in graph.data_sets():
            self.assertFalse(difference(run_program([build / "net"], inputs, build), expected))
        return build


class FromAWheel(Installation):
    def test_with_an_installed_etch(self):
        self.pip("wheel", "--no-deps", ROOT / "tools")
        self.install(*self.folder.glob("etch_import-*.whl"))
        self.succeed("cmake", "--install", BUILD, "--prefix", "prefix")
        build = self.check_a_model(f"-DCMAKE_PREFIX_PATH={self.folder / 'prefix'}")
        self.assertFalse((build / "etch").exists())
        self.succeed("cmake", "-S", "my net", "-B", "other", "-DCMAKE_DISABLE_FIND_PACKAGE_etch=ON")


class FromGit(Installation):
    def test_with_the_library_that_comes_along(self):
        repository = self.repository()
        self.install(f"git+{repository.as_uri()}#subdirectory=tools")
        shutil.rmtree(repository)
        self.check_a_model("-DCMAKE_DISABLE_FIND_PACKAGE_etch=ON")
