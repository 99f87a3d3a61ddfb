"""Each further example, run small."""

import os
import re
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.digits import CLEAN
from support.pictures import png, rings

EXAMPLES = Path(os.environ["ETCH_BUILD"]) / "examples"
VERSE = "Pack my box with five dozen liquor jugs.\nHow vexingly quick daft zebras jump!\n"


class Examples(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="etch example ")))

    def run_example(self, name, *arguments, status=0):
        command = [EXAMPLES / name, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stdout if status == 0 else result.stderr

    def figure(self, label, output):
        return float(re.search(rf"{label} (-?[\d.]+)", output)[1])

    def on_images(self, name, steps, picture, *arguments):
        for file, content in CLEAN.items():
            (self.folder / file).write_bytes(content)
        options = ["--steps", str(steps), "--data", self.folder, "--out", self.folder]
        output = self.run_example(name, *options, *arguments)
        self.assertTrue((self.folder / picture).read_bytes().startswith(b"\x89PNG"))
        return output

    def test_the_unet_removes_noise(self):
        output = self.on_images("unet", 40, "denoised.png")
        self.assertGreater(self.figure("denoised", output), self.figure("noisy", output) + 5)

    def test_the_unet_takes_a_photo_of_any_size(self):
        photo = self.folder / "photo.png"
        for rows, columns in (1, 1), (37, 90):
            photo.write_bytes(png(rings(rows, columns)))
            self.on_images("unet", 2, "denoised.png", "--photo", photo)
            size = struct.unpack_from(">II", (self.folder / "denoised.png").read_bytes(), 16)
            self.assertEqual(size, (columns, 3 * rows))

    def test_the_recurrent_model_adds_at_any_length(self):
        output = self.run_example("recurrent", "--steps", "1000")
        self.assertLess(self.figure("length 10: error", output), 0.05)
        self.assertLess(self.figure("length 40: error", output), 0.05)

    def test_the_critic_tells_real_images_from_generated_ones(self):
        self.assertGreater(self.figure("distance", self.on_images("dcgan", 10, "samples.png")), 1)

    def test_the_audio_model_learns_and_streams(self):
        output = self.run_example("streaming_audio", "--steps", "300")
        self.assertLess(self.figure("error", output), 0.05)
        self.assertIn("the same samples", output)

    def test_the_transformer_continues_a_text_as_any_editor_saved_it(self):
        path = self.folder / "verse.txt"
        path.write_bytes(b"\xef\xbb\xbf" + (VERSE * 3).replace("\n", "\r\n").encode())
        options = ["--text", path, "--prompt", VERSE[:12], "--steps", "200", "--bytes", "90"]
        self.assertEqual(self.run_example("transformer", *options), (VERSE * 2)[:102] + "\n")

    def test_the_transformer_names_a_missing_file(self):
        path = self.folder / "absent.txt"
        self.assertIn(str(path), self.run_example("transformer", "--text", path, status=1))

    def test_the_network_solves_the_equation(self):
        self.assertLess(self.figure("largest error", self.run_example("pinn")), 0.005)
