"""When one rank fails for good, each of the others gets an error and the time to handle it."""

import os
import tempfile
import unittest
from pathlib import Path

from support.toolchain import ROOT, run

BUILD = Path(os.environ["ETCH_BUILD"])


class FaultyRank(unittest.TestCase):
    command = ROOT / "scripts/launch", "3", BUILD / "tests/mpi/faulty_rank"

    def launch(self, way):
        with tempfile.TemporaryDirectory() as folder:
            return run([*map(str, self.command), way, f"{folder}/seen"], 60)

    def test_the_others_throw_while_it_still_runs(self):
        faults = {
            "throws": "rank 1 has thrown, but rank . calls all_reduce_mean",
            "throws_before_broadcast": "rank 1 has thrown, but rank . calls broadcast",
            "exits": "rank 1 has ended",
            "late": r"rank 1 has thrown \(.*7",
        }
        for way, words in faults.items():
            with self.subTest(way):
                result = self.launch(way)
                self.assertNotEqual(result.returncode, 0)
                for rank in 0, 2:
                    self.assertRegex(result.stdout, f"rank {rank} caught: mpi: {words}")

    def test_the_exit_of_a_forked_child_is_no_fault(self):
        result = self.launch("forks")
        self.assertEqual(result.returncode, 0, result.stdout)

    def test_a_killed_rank_ends_the_job(self):
        result = self.launch("killed")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stdout, r"rank 1 .* signal 9")
