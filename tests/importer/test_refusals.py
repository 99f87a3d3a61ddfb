"""Bad input gets one clear message, and nothing is written or lost."""

import random
import shutil

import numpy as np
import onnx
from etch_import.errors import Refusal
from etch_import.importing import import_program
from etch_import.source.header import write_header
from onnx import helper

from importer import networks
from importer.building import run_importer
from importer.graphs import Graph, ImportTest
from importer.random_ops import FAMILIES

ROUNDS = 400


class Unsupported(ImportTest):
    def test_every_problem_is_listed_once_with_its_node(self):
        g = Graph(19)
        x, shape = g.input(1, 2, 4, 4), g.input(2, dtype=np.int64, name="shape")
        lost = g.NonZero(x)
        later = g.Resize(g.Cast(lost, to=1), None, [1.0, 2.0], antialias=1, mode="area")
        sized = g.Reshape(g.Det(later), shape)
        g.Unique(x)  # no output needs it
        wide = g.Relu(g.input(3, dtype=np.uint16, name="wide"))
        file = self.saved(g.giving(sized, wide, g.MaxPool(x, kernel_shape=[2, 2], outputs=2)[1]))
        result = run_importer(file, "--out", file.parent / "out")
        self.assertEqual(result.returncode, 1)
        self.assertCountEqual(
            result.stdout.splitlines()[1:],
            [
                '  input "wide": etch has no element type uint16',
                '  node "NonZero_0" ("NonZero"): the op is not supported',
                '  node "Resize_2" (Resize): antialias = 1 is not supported',
                '  node "Resize_2" (Resize): mode = "area" is not supported',
                '  node "Det_3" ("Det"): the op is not supported',
                '  node "Reshape_4" (Reshape): its input "shape" depends on the data of "shape"',
                '  node "MaxPool_7" (MaxPool): its outputs after number 0 are not supported',
            ],
        )
        self.assertEqual([own.name for own in file.parent.iterdir()], ["model.onnx"])

    def test_a_size_that_is_no_formula_can_be_fixed(self):
        g = Graph(14)
        x = g.input("n")
        side = g.Cast(g.Sqrt(g.Cast(g.Shape(x), to=1)), to=7)
        g.giving(g.Reshape(x, g.Concat(side, side, axis=0)))
        self.assertIn("try --extent", self.refusal(g))
        self.assertIn("Tensor<float, 3, 3>", self.header(g, sizes={"n": 9}))
        self.assertIn('no extent "m"; they have "n"', self.refusal(g, {"m": 9}))

    def test_faulty_graphs(self):
        for reason, opset, build in [
            ("where it must be", 14, lambda g, x: g.Add(x, g.input(4))),
            ("do not agree", 14, lambda g, x: g.Add(x, [1])),
            ("has no axis 5", 14, lambda g, x: g.Softmax(x, axis=5)),
            ("cannot become", 14, lambda g, x: g.Reshape(x, [7])),
            ('no node gives its input "nowhere"', 14, lambda g, x: g.Relu("nowhere")),
            ("no node gives it", 14, lambda g, x: "nowhere"),
            ("depend on each other", 14, lambda g, x: g.Relu(g.Relu("10"))),
            ('has no attribute "colour"', 14, lambda g, x: g.Relu(x, colour=1)),
            ("has the wrong type", 14, lambda g, x: g.Softmax(x, axis="last")),
            ("too many or too few", 14, lambda g, x: g.Relu(x, x)),
            ("convert to 9", 6, lambda g, x: g.Add(x, x)),
            ("opset 99 is newer", 99, lambda g, x: g.Relu(x)),
            ("has no such op", 9, lambda g, x: g.Gelu(x)),
            ("needs 9 axes", 14, lambda g, x: g.Unsqueeze(x, list(range(7)))),
            ("no valid shape", 14, lambda g, x: g.ConstantOfShape([2**40])),
            ("no valid shape", 14, lambda g, x: g.Pad(g.input("n"), [0, 2**40])),
            ("more than 2^48 elements", 14, lambda g, x: g.ConstantOfShape([2**30] * 3)),
        ]:
            with self.subTest(reason):
                g = Graph(opset)
                self.assertIn(reason, self.refusal(g.giving(build(g, g.input(2, 3)))))

    def test_functions_without_end(self):
        g = Graph(18)
        calls = [helper.make_node("F", [a], [b], domain="local") for a, b in ("xt", "ty")]
        g.functions = [
            helper.make_function("local", "F", ["x"], ["y"], calls, [helper.make_opsetid("", 18)])
        ]
        self.assertIn("64 deep", self.refusal(g.giving(g.F(g.input(2), domain="local"))))

    def test_a_long_chain_on_weights(self):
        g = Graph(14)
        weight = g.weight(2, 3)
        for _ in range(1500):
            weight = g.Transpose(g.Neg(weight))
        self.assertIn("matmul", self.header(g.giving(g.MatMul(g.input(2), weight))))


class Files(ImportTest):
    def test_what_is_no_model(self):
        whole = networks.flat(3).model().SerializeToString()
        file = self.saved(networks.flat(1))
        for reason, content in [
            ("it is empty", b""),
            ("Git LFS pointer", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n"),
            ("web page", b"\n<!DOCTYPE html><html>"),
            ("PyTorch checkpoint", b"PK\x03\x04"),
            *(("cut short", whole[:length]) for length in range(1, len(whole) - 1, 7)),
        ]:
            file.write_bytes(content)
            self.assertIn(reason, self.refusal(file))
        self.assertIn("No such file", self.refusal(file.with_name("absent.onnx")))
        self.assertIn("Is a directory", self.refusal(file.parent))

    def test_a_damaged_file_is_imported_or_refused(self):
        dice, refused = random.Random(0), 0
        graphs = [networks.transformer(1, 2), *(make(dice) for make in FAMILIES)]
        file = self.saved(graphs[0])
        for _ in range(ROUNDS):
            content = bytearray(dice.choice(graphs).model().SerializeToString())
            for _ in range(dice.randint(1, 3)):
                content[dice.randrange(len(content))] = dice.choice(
                    [0, 1, 2, 7, 255, dice.randrange(256)]
                )
            file.write_bytes(content)
            try:
                write_header(import_program(file, {}), "Net", "f32", "")
            except Refusal as refusal:
                refused += 1
                self.assertTrue(str(refusal).isascii())
        self.assertTrue(ROUNDS // 10 < refused < ROUNDS)

    def with_external_data(self, location="weights.bin"):
        file = self.saved(networks.flat(2))
        onnx.save(
            onnx.load(file),
            file,
            save_as_external_data=True,
            location="weights.bin",
            size_threshold=0,
        )
        model = onnx.load(file, load_external_data=False)
        for tensor in model.graph.initializer:
            next(
                entry for entry in tensor.external_data if entry.key == "location"
            ).value = location
        file.write_bytes(model.SerializeToString())
        return file

    def test_external_data_gives_the_same_weights(self):
        folders = self.imported(networks.flat(2)), self.imported(self.with_external_data())
        inside, outside = (next(folder.glob("*.safetensors")).read_bytes() for folder in folders)
        self.assertEqual(inside, outside)

    def test_external_data_must_lie_in_the_folder(self):
        elsewhere = shutil.copy(self.with_external_data().with_name("weights.bin"), self.folder)
        for location in "../weights.bin", elsewhere, "link.bin":
            file = self.with_external_data(location)
            file.with_name("link.bin").symlink_to(elsewhere)
            self.assertIn("outside the model's folder", self.refusal(file))
        self.assertIn("not a file beside", self.refusal(self.with_external_data("absent.bin")))
        file = self.with_external_data()
        file.with_name("weights.bin").write_bytes(b"\0" * 40)
        self.assertIn("cut short", self.refusal(file))

    def test_a_download_that_links_to_its_blobs(self):
        original, cache = self.with_external_data(), self.folder / "models--someone--net"
        snapshot = cache / "snapshots/abc/onnx"
        snapshot.mkdir(parents=True)
        for name in "model.onnx", "weights.bin":
            (cache / "blobs").mkdir(exist_ok=True)
            (snapshot / name).symlink_to(
                shutil.copy(original.with_name(name), cache / f"blobs/{len(name)}")
            )
        self.assertIn("nn::Linear<3, 3>", self.header(snapshot / "model.onnx"))

    def test_an_edited_file_is_replaced_only_by_force(self):
        file = self.saved(networks.flat(1))
        arguments, header = [file, "--out", file.parent / "a/b"], file.parent / "a/b/net.hpp"
        self.assertEqual([run_importer(*arguments).returncode for _ in range(2)], [0, 0])
        header.write_text("// mine")
        self.assertIn("other files net.hpp; --force", run_importer(*arguments).stdout)
        self.assertEqual(header.read_text(), "// mine")
        self.assertEqual(run_importer(*arguments, "--force").returncode, 0)
        names = ["CMakeLists.txt", "main.cpp", "net.hpp", "net.safetensors"]
        self.assertEqual(sorted(own.name for own in header.parent.iterdir()), names)
        self.assertIn("struct Net", header.read_text())

    def test_bad_arguments(self):
        file = self.saved(networks.flat(1))
        for reason, arguments in [
            ("a capital first", ["--name", "my net"]),
            ("already uses", ["--name", "Tensor"]),
            ("NAME=SIZE", ["--extent", "batch=-1"]),
            ("cannot write", ["--out", file]),
        ]:
            result = run_importer(file, "--out", file.parent / "out", *arguments)
            self.assertIn(reason, result.stdout)
            self.assertNotEqual(result.returncode, 0)
