"""llama.cpp's tools, and SmolLM2 in its file format. Each is made at its first use."""

import functools
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
THREADS = str(len(os.sched_getaffinity(0)))


def folder_from(*command: str | Path) -> Path:
    """The folder that a script prints."""
    return Path(subprocess.check_output(command, text=True).strip())


@functools.cache
def tools() -> Path:
    return folder_from(HERE / "build-llama-cpp")


def run_tool(name: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """Runs one of llama.cpp's programs, and shows its long log only if it fails."""
    result = subprocess.run(
        [tools() / name, *arguments], capture_output=True, text=True, errors="replace", check=False
    )
    if result.returncode:
        sys.exit(f"{result.stderr}\n{name} failed with status {result.returncode}")
    return result


def model_file(weights: str) -> Path:
    """The GGUF file whose weights are F32, F16, BF16, Q8_0 or Q4_0."""
    file = tools() / f"smollm2-{weights}.gguf"
    if file.exists():
        return file
    part = file.with_suffix(".part")
    if weights == "F32":
        folder = folder_from(HERE.parents[1] / "scripts/fetch-model", MODEL)
        subprocess.run([sys.executable, HERE / "make_gguf.py", folder, part], check=True)
    else:
        embedding = ["--token-embedding-type", "Q8_0"] if weights == "Q4_0" else []
        run_tool("llama-quantize", *embedding, model_file("F32"), part, weights, THREADS)
    return part.rename(file)
