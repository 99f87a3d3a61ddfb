"""The bytes that the device's fused kernels move, as the emulator counts them."""

import unittest

from support.emulator import BUILD, benchmark_script, is_emulated

Counts = benchmark_script("cuda_counts").Counts
MATRIX = 96 * 1024 * 4  # the bytes of each test's large arrays


@unittest.skipUnless(is_emulated(), "only the emulator counts bytes")
class Traffic(unittest.TestCase):
    def check(self, test, loaded, stored):
        counts = Counts.of([str(BUILD / "tests/cuda/cuda_test"), test])
        (kernel,) = counts.large_kernels
        self.assertAlmostEqual(kernel["bytes_loaded"] / MATRIX, loaded, delta=0.02)
        self.assertAlmostEqual(kernel["bytes_stored"] / MATRIX, stored, delta=0.02)
        self.assertLess(counts.worst_ratio, 1.02)
        self.assertLess(counts.most_doubles, 0.01)

    def test_a_fused_reduction_reads_each_large_input_once(self):
        # Each of the two matrices once, and the broadcast row once for each of their rows.
        self.check("a chain of pointwise ops and a sum are one kernel", 3, 0)

    def test_sums_of_squares_use_no_doubles_per_element(self):
        test = "a variance and a direction take floats alone"
        counts = Counts.of([str(BUILD / "tests/cuda/cuda_test"), test])
        self.assertTrue(counts.large_kernels)
        self.assertLess(counts.most_doubles, 0.05)

    def test_each_row_is_read_once(self):
        self.check("a softmax is one kernel", 1, 1)
        # Each of the 32 threads of a row of 768 also loads a constant.
        self.check("a layer norm is one kernel", 1 + 32 / 768, 1)
        self.check("a cross-entropy has one kernel on the logits", 1, 1)
