"""The examples with --device cuda, for a step or two."""

import json
import os
import re
import shutil
import string
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support.digits import CLEAN, stripes
from support.pages import PAGES, part_of, run_page
from support.toolchain import ROOT, Toolchain

BUILD = Path(os.environ["ETCH_BUILD"])


def on_gpu(program, *arguments, **variables):
    command = [BUILD / "with-gpu", BUILD / program, *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, check=False, env=os.environ | variables
    )


class CudaPrograms(unittest.TestCase):
    def setUp(self):
        if (probe := on_gpu("has_gpu")).returncode:
            self.skipTest(probe.stdout)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="etch cuda ")))

    def compare_devices(self, name, *arguments):
        """The figures that a program prints, its losses too, are the same on both devices."""
        figures = []
        for device in "cpu", "cuda":
            result = on_gpu(f"examples/{name}_cuda", *arguments, "--device", device)
            self.assertEqual(result.returncode, 0, result.stderr)
            found = re.findall(
                r"(?:loss|error|accuracy) (-?\d+\.\d+)", result.stdout + result.stderr
            )
            figures.append([float(number) for number in found])
        self.assertTrue(figures[0])
        for host, device in zip(*figures, strict=True):
            self.assertAlmostEqual(host, device, delta=2e-3)

    def test_fashion_mnist(self):
        for name, content in zip(CLEAN, [*stripes(5, 1), *stripes(3, 2)], strict=True):
            (self.folder / name).write_bytes(content)
        self.compare_devices("fashion_mnist", "--data", self.folder, "--out", self.folder)

    def test_the_small_examples(self):
        self.compare_devices("pinn", "--steps", "3")
        self.compare_devices("streaming_audio", "--steps", "2")
        (self.folder / "text").write_text("abcabd")
        self.compare_devices(
            "transformer", "--text", self.folder / "text", "--steps=2", "--bytes=2", "--prompt=a"
        )

    def test_a_small_llama_decodes_the_hosts_tokens(self):
        model = shutil.copytree(ROOT / "tests/fixtures/llama", self.folder / "model")
        letters = {letter: i for i, letter in enumerate(string.ascii_letters[:50])}
        tokenizer = {
            "model": {"type": "BPE", "vocab": letters, "merges": []},
            "decoder": {"type": "Fuse"},
        }
        (model / "tokenizer.json").write_text(json.dumps(tokenizer))
        for weights in "f32", "bf16", "q8", "q4":
            options = ["--weights", weights, "--prompt=Forests", "--temperature=0", "--tokens=12"]
            host, device = (
                on_gpu("examples/chat_cuda", model, *options, "--device", name)
                for name in ("cpu", "cuda")
            )
            self.assertEqual(device.returncode, 0, device.stderr)
            self.assertGreater(len(set(host.stdout)), 4)
            self.assertEqual(device.stdout, host.stdout)

    def test_without_a_gpu_it_says_so(self):
        result = on_gpu(
            "examples/pinn_cuda", "--device=cuda", CUDASIM_DEVICES="0", CUDA_VISIBLE_DEVICES=""
        )
        self.assertEqual(result.returncode, 1)
        self.assertIn("Cuda: there is no usable GPU", result.stderr)

    def test_each_library_runs_its_own_plans(self):
        toolchain = Toolchain.of(BUILD, "cuda")
        source = Path(__file__).with_name("linking") / "device_plugin.cu"
        libraries = [str(self.folder / f"{number}.so") for number in (1, 2)]
        for number, library in enumerate(libraries, 1):
            flags = ["-shared", "-Xcompiler=-fPIC", f"-DNUMBER={number}", "-o", library]
            result = toolchain.compile(source, *flags, *toolchain.libraries)
            self.assertEqual((result.returncode, result.stdout), (0, ""))
        loader = "import ctypes, sys\nfor path in sys.argv[1:]: ctypes.CDLL(path).report()"
        result = on_gpu(sys.executable, "-c", loader, *libraries)
        self.assertEqual(result.stdout, "1 1 1\n2 2 2\n", result.stderr)

    def test_the_manual(self):
        pages = [page for page in PAGES if part_of(page) == "cuda"]
        self.assertTrue(pages)
        for page in pages:
            self.assertEqual(run_page(page, BUILD)[0], "")
