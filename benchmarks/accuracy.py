"""Compares the chat model's logits with PyTorch's, and its perplexities with llama.cpp's.

Run it with peers/python.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy
import torch
from tokenizers import Tokenizer
from transformers import LlamaForCausalLM

ROOT = Path(__file__).resolve().parents[1]
CHUNK = 512  # as llama-perplexity cuts a text; it scores the second half of each


def logits_of(folder: Path, weights: str, ids: list[int], prompt: int) -> torch.Tensor:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "logits.npy"
        program = ROOT / "build/release/benchmarks/llama_logits"
        subprocess.run([program, folder, weights, out, *map(str, [prompt, *ids])], check=True)
        return torch.from_numpy(numpy.load(out))


def largest_difference(folder: Path, ids: list[int], prompt: int) -> float:
    model = LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        want = model(torch.tensor([ids])).logits[0, prompt - 1 :]
    return float((logits_of(folder, "f32", ids, prompt) - want).abs().max())


def perplexity(folder: Path, weights: str, ids: list[int]) -> float:
    losses = []
    for first in range(0, len(ids), CHUNK):
        chunk, prompt = ids[first : first + CHUNK], CHUNK // 2 + 1
        logits = logits_of(folder, weights, chunk[:-1], prompt)
        losses.append(torch.nn.functional.cross_entropy(logits, torch.tensor(chunk[prompt:])))
    return float(torch.stack(losses).mean().exp())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, default=Path("/usr/share/common-licenses/GPL-3"))
    parser.add_argument("--chunks", type=int, default=8)
    arguments = parser.parse_args()
    subprocess.run([ROOT / "scripts/build", "llama_logits"], check=True)
    fetch = [ROOT / "scripts/fetch-model", Path("HuggingFaceTB/SmolLM2-135M-Instruct")]
    folder = Path(subprocess.check_output(fetch, text=True).strip())
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    ids = tokenizer.encode(arguments.text.read_text().removesuffix("\n")).ids
    if len(ids) < arguments.chunks * CHUNK:
        sys.exit(f"the text has only {len(ids)} tokens")

    difference = largest_difference(folder, ids[: 128 + 32], 128)
    print(f"logits after 128 tokens and 32 cached steps: within {difference:.1e} of PyTorch's")
    for weights in "f32", "bf16", "q8", "q4":
        score = perplexity(folder, weights, ids[: arguments.chunks * CHUNK])
        print(f"perplexity with {weights}: {score:.4f}", flush=True)
    peer = [ROOT / "benchmarks/peers/llama_perplexity.py", arguments.text]
    subprocess.run([sys.executable, *peer, f"--chunks={arguments.chunks}"], check=True)


if __name__ == "__main__":
    main()
