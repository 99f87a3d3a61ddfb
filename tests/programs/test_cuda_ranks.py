"""Ranks on several GPUs, which the emulator stands in for."""

import json
import os
import tempfile
import unittest
from pathlib import Path

from support.emulator import is_emulated
from support.toolchain import ROOT, run

from . import test_ranks

BUILD = Path(os.environ["ETCH_BUILD"])
HAS_NCCL = "libnccl" in (BUILD / "toolchain-cuda.json").read_text()


def launch(ranks, program, *variables):
    """The command that gives each rank a GPU, unless the variables say otherwise."""
    start = [BUILD / "with-gpu", ROOT / "scripts/launch", str(ranks), BUILD / "tests/mpi" / program]
    return ["env", f"CUDASIM_DEVICES={ranks}", *variables, *map(str, start)]


def needs_gpus(test, count):
    probe = run(
        [
            "env",
            f"CUDASIM_DEVICES={count}",
            str(BUILD / "with-gpu"),
            str(BUILD / "has_gpu"),
            str(count),
        ]
    )
    if probe.returncode:
        test.skipTest(f"it needs {count} GPUs or the emulator")


class Ranks(unittest.TestCase):
    def passes(self, command):
        result = run(command, 300)
        self.assertEqual(result.returncode, 0, result.stdout)

    def test_two_and_three_ranks_match_one_process(self):
        for ranks, order in (1, "forward"), (2, "forward"), (3, "forward"), (3, "reverse"):
            with self.subTest(ranks=ranks, order=order):
                needs_gpus(self, ranks)
                self.passes(launch(ranks, "cuda_ranks_test", f"CUDASIM_ORDER={order}"))

    def test_ranks_go_through_the_host_on_one_gpu_or_without_nccl(self):
        needs_gpus(self, 1)
        self.passes(launch(2, "cuda_ranks_test", "CUDASIM_DEVICES=1", "CUDA_VISIBLE_DEVICES=0"))
        self.passes(launch(2, "cuda_ranks_test", "ETCH_NO_NCCL=1"))

    def test_the_buckets_stay_on_the_device_in_one_graph(self):
        if not HAS_NCCL or not is_emulated():
            self.skipTest("it needs NCCL, and the emulator's counts")
        needs_gpus(self, 2)
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        command = launch(2, "cuda_ranks_test", f"CUDASIM_STATS_JSON={folder}/%p.json")
        self.passes([*command, "many gradients travel in a few buckets"])
        counts = [json.loads(file.read_text()) for file in folder.iterdir()]
        self.assertEqual(sum(len(each["graphs"]) for each in counts), 2)
        for each in (each for each in counts if each["graphs"]):
            work = {row["name"]: row for row in each["work"]}
            self.assertEqual(work["ncclAllReduce"]["launches"], 2 * 3)
            # The test itself reads the 40 MB once.
            self.assertLess(work["(copy device to host)"]["bytes_loaded"], 41e6)


class FaultyRank(test_ranks.FaultyRank):
    command = launch(3, "cuda_faulty_rank")

    def setUp(self):
        needs_gpus(self, 3)
