"""An imported model has PyTorch's gradients, and trains as PyTorch trains it."""

from pathlib import Path
from string import Template

import onnx
from etch_import.importing import import_program
from etch_import.source.header import write_header
from etch_import.source.project import formatted
from safetensors.numpy import load_file
from support.toolchain import ROOT, run

from importer.building import compile_program
from importer.data_sets import difference
from importer.graphs import ImportTest

FIXTURES = ROOT / "tests/fixtures/finetune"
PROGRAM = Template(Path(__file__).with_name("finetune.cpp.in").read_text())


class FineTuning(ImportTest):
    def check(self, exporter):
        folder = self.imported(onnx.load(FIXTURES / f"{exporter}.onnx"))
        header, stem = next(folder.glob("*.hpp")), folder.name
        self.assertIn("for (const auto& block : blocks)", header.read_text())
        source = folder / "finetune.cpp"
        source.write_text(PROGRAM.substitute(header=header, stem=stem, name=stem.capitalize()))
        compile_program(self.toolchain(), source, folder / "finetune")
        files = [folder / f"{name}.safetensors" for name in (stem, "gradient", "trained")]
        result = run([folder / "finetune", files[0], FIXTURES / "pytorch.safetensors", *files[1:]])
        self.assertEqual(result.returncode, 0, result.stdout)

        before, gradient, trained = map(load_file, files)
        expected = load_file(FIXTURES / "pytorch.safetensors")
        names = {key.removeprefix("trained.") for key in expected if key.startswith("trained.")}
        self.assertEqual(len(names), 23)
        for name in names:
            for kind, own in ("gradient", gradient), ("trained", trained):
                self.assertFalse(
                    difference([own[name]], [expected[f"{kind}.{name}"]]), f"{kind} {name}"
                )
        (buffer,) = set(trained) - names
        self.assertEqual(trained[buffer].tolist(), before[buffer].tolist())

    def test_the_manual_shows_this_header(self):
        program = import_program(FIXTURES / "torchscript.onnx", {})
        text = formatted(write_header(program, "Net", "f32", "").text, "net.hpp")
        self.assertIn(text[text.index("#include") :], (ROOT / "docs/import.md").read_text())

    def test_from_torchscript(self):
        self.check("torchscript")

    def test_from_dynamo(self):
        self.check("dynamo")
