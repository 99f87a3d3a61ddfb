"""The Fashion-MNIST example as a user runs it, on small made-up data."""

import gzip
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.arrays import read_safetensors
from support.digits import CLEAN, IMAGES, LABELS, idx
from support.toolchain import ROOT

PROGRAM = Path(os.environ["ETCH_BUILD"]) / "examples/fashion_mnist"


class Train(unittest.TestCase):
    def train(self, files, *arguments):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="etch train ")))
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        self.out = folder / "new/out"
        command = [PROGRAM, "--data", folder, "--out", self.out, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def weights(self, files):
        result = self.train(files, "--epochs=1")
        self.assertEqual(result.returncode, 0, result.stderr)
        return (self.out / "cnn.safetensors").read_bytes()

    def assert_refused(self, result, *words):
        self.assertEqual(result.returncode, 1, result.stderr)
        for word in words:
            self.assertIn(word, result.stderr)

    def test_it_learns_and_saves(self):
        result = self.train(CLEAN, "--epochs", "4")
        self.assertEqual(result.stdout.splitlines()[-1], "test accuracy 1.0000")
        self.assertRegex(result.stderr, r"epoch 4/4 \[#+\] 330/330")
        self.assertTrue((self.out / "predictions.png").read_bytes().startswith(b"\x89PNG"))
        shapes = {k: v.shape for k, v in read_safetensors(self.out / "cnn.safetensors").items()}
        weights = {"0": [32, 1, 3, 3], "3": [64, 32, 3, 3], "7": [128, 3136], "9": [10, 128]}
        self.assertEqual(
            shapes,
            {f"{k}.weight": v for k, v in weights.items()}
            | {f"{k}.bias": v[:1] for k, v in weights.items()},
        )

    def test_files_as_people_keep_them_give_the_same_weights(self):
        variants = {
            "gzip": lambda name, data: (name + ".gz", gzip.compress(data)),
            "unpacked but still .gz": lambda name, data: (name + ".gz", data),
            "gzip without .gz": lambda name, data: (name, gzip.compress(data)),
            "dotted": lambda name, data: (name.replace("-idx", ".idx"), data),
            "prefixed": lambda name, data: ("emnist-" + name.replace("t10k", "test"), data),
            "in own folder": lambda name, data: (f"{name}/{name}", data),
        }
        want = self.weights(CLEAN)
        for title, change in variants.items():
            with self.subTest(title):
                self.assertEqual(self.weights(dict(change(*item) for item in CLEAN.items())), want)
        self.assertEqual(self.weights(CLEAN | {"._" + IMAGES: b"a Mac's extra file"}), want)

    def test_a_bad_file_is_named_with_the_cause(self):
        packed = gzip.compress(CLEAN[IMAGES])
        faults = [
            (IMAGES, b"", "empty"),
            (IMAGES, CLEAN[IMAGES][:9], "truncated"),
            (IMAGES, CLEAN[IMAGES][:-1], "truncated"),
            (IMAGES, CLEAN[IMAGES] + b"\n", "holds more"),
            (IMAGES, packed[:5000], "truncated"),
            (IMAGES, packed[:-4], "truncated"),
            (IMAGES, packed[:-8] + bytes(8), "corrupt"),
            (IMAGES, gzip.compress(packed), "twice"),
            (IMAGES, gzip.compress(b"<html>"), "no IDX file"),
            (IMAGES, b"\n<!DOCTYPE html><html>", "web page"),
            (IMAGES, b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
            (IMAGES, idx([2**31, 2**31, 28], []), "limit"),
            (IMAGES, idx([1, 32, 32], bytes(1024)), "[1, 32, 32]"),
            (IMAGES, idx([0, 28, 28], []), "no images"),
            (LABELS, idx([329], bytes(329)), "330 images"),
            (LABELS, idx([330], [0] * 329 + [12]), "label 12"),
        ]
        for name, content, cause in faults:
            with self.subTest(cause):
                self.assert_refused(self.train(CLEAN | {name: content}), name, cause)
        without = {name: data for name, data in CLEAN.items() if name != LABELS}
        self.assert_refused(self.train(without), LABELS, "no such file")

    def test_bad_arguments_are_refused_before_training(self):
        self.assert_refused(self.train(CLEAN, "--epochs", "two"), "--epochs", '"two"')
        self.assert_refused(self.train(CLEAN, "--epochs"), "needs a value")
        self.assert_refused(self.train(CLEAN, "--epoch", "1"), "unknown argument")
        result = self.train(CLEAN, "--out", PROGRAM / "out")
        self.assert_refused(result, "cannot write")
        self.assertNotIn("epoch", result.stderr)

    def test_the_script_and_the_program_give_the_same_help(self):
        text = subprocess.check_output([ROOT / "scripts/train", "--help"], text=True)
        self.assertIn("--epochs", text)
        self.assertEqual(self.train({}, "--help").stdout, text)
