"""ResNet-18 with the weights that timm publishes, beside PyTorch's result."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.arrays import read_safetensors
from support.pictures import png, rings
from support.toolchain import ROOT, run

PROGRAM = Path(os.environ["ETCH_BUILD"]) / "examples/classify"
LOGITS, FEATURES = (
    [float(word) for word in line.split()]
    for line in (ROOT / "tests/fixtures/resnet18.txt").read_text().splitlines()
)


class Classify(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="etch classify ")))
        self.photo = self.folder / "photo.png"
        self.photo.write_bytes(png(rings(224, 224)))

    def classify(self, *arguments):
        command = [ROOT / "scripts/fetch-resnet18"]
        fetched = subprocess.run(command, capture_output=True, text=True, check=False)
        if fetched.returncode:
            self.skipTest(fetched.stderr)
        model = Path(fetched.stdout.strip())
        files = ["--weights", model / "model.safetensors", "--labels", model / "labels.txt"]
        return subprocess.check_output([PROGRAM, self.photo, *files, *arguments], text=True)

    def test_the_logits_are_pytorchs(self):
        lines = self.classify("--save", self.folder / "record").splitlines()
        got = read_safetensors(self.folder / "record")["logits"].values()
        self.assertLess(max(abs(a - b) for a, b in zip(got, LOGITS, strict=True)), 1e-3)
        best = sorted(range(1000), key=lambda k: -LOGITS[k])[:5]
        self.assertEqual([int(line.split()[1]) for line in lines], best)

    def test_the_features_of_a_whole_photo_are_pytorchs(self):
        self.photo.write_bytes(png(rings(333, 500)))
        self.classify("--save", self.folder / "record")
        features = read_safetensors(self.folder / "record")["features"]
        self.assertEqual(features.shape, [1, 512, 11, 16])
        pairs = zip(features.values()[::89], FEATURES, strict=True)
        self.assertLess(max(abs(a - b) for a, b in pairs), 1e-4 * max(FEATURES))

    def test_a_photo_is_scaled_if_it_is_large_or_a_side_is_given(self):
        self.photo.write_bytes(png(rings(780, 520)))
        for arguments, shape in ([], [432, 288]), (["--side", "64"], [96, 64]):
            self.classify("--save", self.folder / "record", *arguments)
            self.assertEqual(read_safetensors(self.folder / "record")["input"].shape[2:], shape)

    def test_a_photo_may_have_any_size(self):
        for size in (1, 1), (90, 700):
            self.photo.write_bytes(png(rings(*size)))
            self.assertRegex(self.classify(), r"^( *\d+\.\d% +\d+  \w.*\n){5}$")

    def test_a_wrong_file_is_named(self):
        result = run([str(PROGRAM), str(self.photo), "--weights", str(self.photo)])
        self.assertEqual(result.returncode, 1)
        self.assertIn('photo.png": it is not a safetensors', result.stdout)

    def test_stripped_it_is_under_five_megabytes(self):
        copy = shutil.copy(PROGRAM, self.folder)
        subprocess.run(["strip", copy], check=True)
        self.assertLess(Path(copy).stat().st_size, 5e6)
