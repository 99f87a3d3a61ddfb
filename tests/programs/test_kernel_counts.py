"""Bounds the kernels that the benchmark's models launch in a step."""

import os
import re
import unittest
from pathlib import Path

from support.toolchain import run

PROGRAMS = Path(os.environ["ETCH_BUILD"]) / "benchmarks"
MOST_KERNELS = {
    "attention_forward": 1,
    "attention_train": 2,
    **{f"{job}_{w}": 19 for job in ("decode", "prompt") for w in ("f32", "16", "q8", "q4")},
    **{f"minilm{w}_{size}": 59 for w in ("", "_q8") for size in ("1x12", "1x128", "32x64")},
    "cnn_sample_norms": 40,
    "cnn_train": 37,
    "convnext_train": 248,
    "diffusion_train": 508,
    "fused_reduce": 1,
    "lstm_infer": 3,
    "lstm_infer_single": 3,
    "lstm_train": 21,
    "lstm_train_single": 21,
    "mlp_train": 25,
    "mobilenet_train": 467,
    "penalty_train": 51,
    "resnet18_infer": 25,
    "resnet18_train": 201,
    "tcn_infer": 5,
    "transformer_train": 157,
    "unet_train": 61,
}


class KernelCounts(unittest.TestCase):
    def output(self, program, *arguments):
        result = run([str(PROGRAMS / program), *arguments])
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stdout

    def kernels(self, output):
        return int(re.search(r"^(\d+) kernels?\b", output, re.MULTILINE)[1])

    def test_workloads(self):
        for name in self.output("bench", "--list").split():
            with self.subTest(name):
                kernels = self.kernels(self.output("bench", name, "--plan"))
                self.assertLessEqual(kernels, MOST_KERNELS[name])

    def test_resnet50(self):
        output = self.output("resnet50")
        self.assertLessEqual(self.kernels(output), 500)
        first, *_, last = map(float, output.splitlines()[1:])
        self.assertLess(last, first)
