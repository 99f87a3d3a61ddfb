"""Runs that are killed and go on, in one process and in several."""

import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from support.arrays import read_safetensors
from support.digits import CLEAN, LABELS, idx
from support.toolchain import ROOT, run

BUILD = Path(os.environ["ETCH_BUILD"])
needs_mpi = unittest.skipUnless((BUILD / "examples/fashion_mnist_mpi").exists(), "there is no MPI")


def on_ranks(count, program):
    return [str(ROOT / "scripts/launch"), str(count), str(BUILD / program)]


class Resume(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="etch resume ")))
        for name, content in CLEAN.items():
            (self.folder / name).write_bytes(content)

    def command(self, out, epochs, ranks=None):
        alone = [str(BUILD / "examples/fashion_mnist")]
        program = on_ranks(ranks, "examples/fashion_mnist_mpi") if ranks else alone
        return [
            *program,
            f"--data={self.folder}",
            f"--out={self.folder / out}",
            f"--epochs={epochs}",
            "--resume",
        ]

    def finish(self, *arguments):
        result = run(self.command(*arguments), 120)
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stdout

    def start_until_saved(self, out, *arguments):
        job = subprocess.Popen(self.command(out, *arguments), stderr=subprocess.PIPE, text=True)
        self.addCleanup(job.terminate)
        while not (self.folder / out / "checkpoint.safetensors").exists():
            self.assertIsNone(job.poll())
            time.sleep(0.005)
        return job

    def test_a_killed_run_ends_on_the_same_bits(self):
        self.assertIn("from the beginning", self.finish("whole", 30))
        job = self.start_until_saved("cut", 30)
        job.kill()
        job.communicate()
        self.assertFalse((self.folder / "cut/cnn.safetensors").exists())
        self.assertIn("resuming after step", self.finish("cut", 30))
        for name in "cnn.safetensors", "checkpoint.safetensors":
            self.assertEqual(*((self.folder / out / name).read_bytes() for out in ("whole", "cut")))

    def test_a_checkpoint_that_does_not_fit_is_refused_and_kept(self):
        self.finish("out", 1)
        checkpoint = self.folder / "out/checkpoint.safetensors"
        (self.folder / LABELS).write_bytes(idx([330], bytes(330)))
        self.assertIn("other data", run(self.command("out", 2)).stdout)
        checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
        before = checkpoint.read_bytes()
        self.assertIn("truncated", run(self.command("out", 2)).stdout)
        self.assertEqual(checkpoint.read_bytes(), before)

    @needs_mpi
    def test_a_job_with_a_killed_rank_goes_on_with_other_ranks(self):
        job = self.start_until_saved("out", 12, 2)
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        os.kill(int(children[-1]), 9)
        self.assertIn("signal 9", job.communicate(timeout=60)[1])
        self.assertNotEqual(job.returncode, 0)
        output = self.finish("out", 12, 3)
        self.assertIn("resuming after step", output)
        self.assertEqual(output.count("test accuracy 1.0000"), 1)
        self.assertEqual(
            read_safetensors(self.folder / "out/checkpoint.safetensors")["extra.steps"].values(),
            [72],
        )

    @needs_mpi
    def test_a_faulty_rank_ends_the_job_with_a_message(self):
        faults = {
            "throws": "its own message",
            "returns": "rank 1 has ended, but rank 0 calls all_reduce_mean",
            "killed": "signal 9",
            "differs": "rank 1 calls all_reduce_mean with other arguments",
            "alone": "there is no mpi::World",
        }
        for way, words in faults.items():
            with self.subTest(way):
                result = run([*on_ranks(2, "tests/mpi/faulty_rank"), way], 60)
                self.assertNotEqual(result.returncode, 0)
                self.assertIn(words, result.stdout)
