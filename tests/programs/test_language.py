"""The chat, embed and finetune examples, beside PyTorch's results."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.arrays import read_safetensors
from support.toolchain import ROOT

BUILD = Path(os.environ["ETCH_BUILD"])
FIXTURES = ROOT / "tests/fixtures"
QUESTION = "What is the capital of France?"
# What transformers' greedy `generate` gives in float32.
ANSWER = "The capital of France is Paris."


def run(program, *arguments, given=""):
    command = [BUILD / program, *arguments]
    return subprocess.run(command, input=given.encode(), capture_output=True, check=False)


class Program(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="etch language ")))

    def fetched(self, name):
        command = [ROOT / "scripts/fetch-model", name]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            self.skipTest(result.stderr)
        return Path(result.stdout.strip())

    def output(self, program, *arguments, given=""):
        result = run(program, *arguments, given=given)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout.decode(), result.stderr.decode()

    def assert_refused(self, words, program, *arguments):
        result = run(program, *arguments)
        self.assertEqual(result.returncode, 1)
        self.assertIn(words, result.stderr.decode())


class OtherCheckpoint(Program):
    """It is in shards, with an output layer of its own, one key head and stretched positions."""

    def test_the_logits_are_pytorchs(self):
        ids, logits = map(str.split, (FIXTURES / "llama/expected.txt").read_text().splitlines())
        want = [float(word) for word in logits]
        out = self.folder / "logits.safetensors"
        for weights, tolerance in ("f32", 2e-5), ("bf16", 2e-3), ("q8", 0.05), ("q4", 0.5):
            self.output("benchmarks/llama_logits", FIXTURES / "llama", weights, out, "22", *ids)
            got = read_safetensors(out)["tensor"].values()
            error = max(abs(a - b) for a, b in zip(got, want, strict=True))
            self.assertLess(error, tolerance * max(want), weights)

    def test_what_is_missing_or_foreign_is_named(self):
        model = shutil.copytree(FIXTURES / "llama", self.folder / "model")
        config = json.loads((model / "config.json").read_text())
        self.assert_refused("tokenizer.json", "examples/chat", model)
        changes = [
            ({"model_type": "gpt2"}, "another architecture"),
            ({"attention_bias": True}, "attention_bias"),
            ({"rope_parameters": {"rope_type": "yarn"}}, "yarn"),
            ({"num_key_value_heads": 3}, "must divide"),
            ({"num_hidden_layers": 3}, "missing keys"),
            ({"num_hidden_layers": 1}, "more layers"),
            ({"num_attention_heads": 2}, "wrong shape"),
        ]
        for change, words in changes:
            (model / "config.json").write_text(json.dumps(config | change))
            self.assert_refused(
                words, "benchmarks/llama_logits", model, "f32", "/dev/null", "1", "0"
            )
        (model / "model.safetensors.index.json").unlink()
        self.assert_refused("neither model.safetensors", "examples/chat", model)
        self.assert_refused("config.json", "examples/chat", self.folder)


class Chat(Program):
    def setUp(self):
        super().setUp()
        self.model = self.fetched("HuggingFaceTB/SmolLM2-135M-Instruct")

    def chat(self, *arguments, given=""):
        return self.output("examples/chat", self.model, *arguments, given=given)

    def test_the_greedy_answer_is_pytorchs(self):
        for weights in "f32", "bf16", "q8":
            options = ["--weights", weights, "--temperature", "0", "--tokens", "7"]
            answer, figures = self.chat("--prompt", QUESTION, *options)
            self.assertEqual(answer, ANSWER + "\n")
            self.assertRegex(figures, r"^\d+\.\d tokens per second")

    def test_a_conversation_remembers(self):
        lines = "My name is Zoë.\r\n\nWhat is my name?\n"
        answers, figures = self.chat("--temperature", "0", "--tokens", "30", given=lines)
        self.assertEqual(figures.count("tokens per second"), 2)
        self.assertIn("Zoë", answers.splitlines()[-1])

    def test_a_temperature_varies_the_answer(self):
        options = ["--weights", "q4", "--temperature", "2", "--tokens", "20"]
        self.assertGreater(len({self.chat("--prompt", "Hi", *options)[0] for _ in range(3)}), 1)

    def test_a_full_context_is_reported(self):
        story = ["--prompt", "Tell a long story.", "--temperature", "0", "--weights", "q8"]
        for context in "20", "40":
            arguments = [self.model, *story, "--context", context]
            self.assert_refused("the context is full", "examples/chat", *arguments)

    def test_at_8_bits_it_peaks_under_220_megabytes(self):
        command = [BUILD / "examples/chat", self.model, "--weights", "q8", "--context", "512"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([*command, "--prompt", "go " * 400, "--tokens", "9"], **quiet)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        self.assertEqual(process.returncode, 0)
        self.assertLess(usage.ru_maxrss * 1024, 220e6)

    def test_it_learns_a_text(self):
        text = self.folder / "text.txt"
        opening = f"<|im_start|>user\n{QUESTION}<|im_end|>\n<|im_start|>assistant\n"
        text.write_text(opening + "Purple otters run that town.<|im_end|>")
        tuned = self.folder / "tuned"
        options = ["--text", text, "--out", tuned, "--steps", "12", "--rate", "0.0003"]
        _, progress = self.output("examples/finetune", self.model, *options)
        # Each figure is the mean so far. The way down varies with the rounding of 16-bit reals.
        first, _, third, last = map(float, re.findall(r"loss ([\d.]+)", progress))
        last_quarter = 4 * last - 3 * third
        self.assertLess(last_quarter, first / 5)
        answer, _ = self.output("examples/chat", tuned, "--prompt", QUESTION, "--temperature", "0")
        self.assertIn("Purple otters", answer)


class Embed(Program):
    def test_the_vectors_are_pytorchs(self):
        model = self.fetched("sentence-transformers/all-MiniLM-L6-v2")
        lines = (FIXTURES / "minilm.txt").read_text().splitlines()
        sentences, want = lines[::2], [float(word) for word in " ".join(lines[1::2]).split()]
        out = self.folder / "vectors.safetensors"
        for weights, tolerance in ("f32", 2e-6), ("q8", 5e-3):
            options = ["--weights", weights, "--save", out]
            printed, _ = self.output("examples/embed", model, *options, given="\n".join(sentences))
            got = read_safetensors(out)["tensor"].values()[::12]
            self.assertLess(max(abs(a - b) for a, b in zip(got, want, strict=True)), tolerance)
            self.assertEqual(printed.splitlines()[0].split("\t")[1:], sentences[::2])
