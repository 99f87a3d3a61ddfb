"""The benchmark's models on CUDA: their steps beside the host's, and the emulator's counts."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.emulator import BUILD, benchmark_script, can_run_cuda, is_emulated
from support.toolchain import ROOT

cuda_counts = benchmark_script("cuda_counts")
bench_command = benchmark_script("cuda_programs").bench_command


def output_of(command, **variables):
    run = [BUILD / "with-gpu", *command]
    return subprocess.check_output(run, text=True, env=os.environ | variables)


@unittest.skipUnless(can_run_cuda(), "there is no GPU and no emulator")
class Steps(unittest.TestCase):
    def losses(self, command, **variables):
        lines = output_of([*command, "--samples=2", "--steps=5"], **variables).splitlines()
        return [json.loads(line)["result"] for line in lines]

    def test_five_steps_match_the_hosts(self):
        for name in "cnn_train", "resnet18_train", "transformer_train":
            for precision, share in ("float", 1e-4), ("bfloat16", 1e-2):
                command = bench_command(BUILD, name, precision)
                want = self.losses([*command, "--device=cpu"])
                self.assertLess(want[4], 0.8 * want[0])
                for order in "forward", "reverse":
                    with self.subTest(name, precision=precision, order=order):
                        got = self.losses(command, CUDASIM_ORDER=order)
                        for own, hosts in zip(got, want, strict=True):
                            self.assertAlmostEqual(own, hosts, delta=share * want[0])

    def test_a_bfloat16_resnet_copies_no_activation_but_its_input(self):
        if "libcudnn" not in (BUILD / "toolchain-cuda.json").read_text():
            self.skipTest("it needs cuDNN")
        plan = output_of(
            [*bench_command(BUILD, "resnet18_train", "bfloat16"), "--plan", "--samples=7"]
        )
        self.assertEqual(re.findall(r"copy: \w+\[7, (.*?)\]", plan), ["3, 32, 32"])


@unittest.skipUnless(is_emulated(), "only the emulator counts")
class Counts(unittest.TestCase):
    def test_the_cnn_is_short_and_lean(self):
        counts = cuda_counts.count_workload("cnn_train")
        self.assertLessEqual(counts.graph["nodes"], 40)
        self.assertLessEqual(counts.graph["longest_chain"], 24)
        self.assertLessEqual(counts.each_step("instructions"), 350e6)
        self.assertEqual(counts.each_step("divisions_64"), 0)

    def test_every_workload_is_coalesced_and_keeps_to_floats(self):
        for precision in "float", "bfloat16":
            program = bench_command(BUILD, "cnn_train", precision)[0]
            for name in output_of([program, "--list"]).split():
                with self.subTest(name, precision=precision):
                    counts = cuda_counts.count_workload(name, precision)
                    self.assertLessEqual(counts.worst_ratio, 1.25)
                    self.assertLess(counts.most_doubles, 0.05)


class GpuCheck(unittest.TestCase):
    def test_the_slowest_kernels_come_first_with_short_names(self):
        listed = "1000\t2\tvoid etch::detail::cuda::decode<float>(int)\n3000\t4\ta|b\n"
        rows = benchmark_script("gpu_check_speed").slowest_kernels(listed)
        self.assertEqual(
            rows, [["75.0%", "0.8", r"`a\|b`"], ["25.0%", "0.5", "`decode<float>(int)`"]]
        )

    @unittest.skipUnless(is_emulated(), "it is a rehearsal")
    def test_a_rehearsal_reports_each_stage(self):
        report = Path(self.enterContext(tempfile.TemporaryDirectory())) / "report.md"
        options = ["--rehearse", "--built", BUILD, "--report", report, "--minutes=30", "cnn_train"]
        subprocess.run(
            [ROOT / "scripts/gpu-check", *options], check=True, stdout=subprocess.DEVNULL
        )
        text = report.read_text()
        self.assertRegex(text, r"\| the device's tests \| passed")
        self.assertEqual(len(re.findall(r"^\| cnn_train \| \w+ \| \d", text, re.MULTILINE)), 3)
