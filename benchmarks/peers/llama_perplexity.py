"""Prints llama.cpp's perplexity of SmolLM2-135M on a text, a JSON line for each type of weights.

Run it with benchmarks/peers/python. llama.cpp drops the file's last newline, tokenizes the rest
with no token added, and cuts the ids into whole chunks of 512. Each chunk begins with an empty
cache. The logits at its positions 256 to 510 are scored against the ids at 257 to 511, and the
perplexity is exp of the mean loss over those 255 ids of every chunk.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from llama_tools import THREADS, model_file, run_tool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a file of at least 1,024 tokens")
    parser.add_argument("--chunks", type=int, default=-1, help="score only the first chunks")
    args = parser.parse_args()
    options = f"-c 512 --chunks {args.chunks} -t {THREADS} --no-escape".split()
    for weights in "F32", "Q8_0", "Q4_0":
        result = run_tool("llama-perplexity", "-m", model_file(weights), "-f", args.text, *options)
        log = result.stdout + result.stderr
        chunks = re.search(r"over (\d+) chunks", log)
        estimate = re.search(r"Final estimate: PPL = ([\d.]+)", log)
        if not (chunks and estimate):
            sys.exit(f"{log}\nllama-perplexity gave no estimate")
        record = {"weights": weights, "chunks": int(chunks[1]), "perplexity": float(estimate[1])}
        print(json.dumps(record), flush=True)


if __name__ == "__main__":
    main()
