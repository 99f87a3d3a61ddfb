"""What the CUDA emulator counts, by way of the benchmark's script."""

import functools
import importlib
import os
import subprocess
import sys
from pathlib import Path

from .toolchain import ROOT

BUILD = Path(os.environ["ETCH_BUILD"])


def benchmark_script(name):
    if (folder := str(ROOT / "benchmarks")) not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(name)


def succeeds(*command):
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


@functools.cache
def can_run_cuda():
    return succeeds(BUILD / "with-gpu", BUILD / "has_gpu")


@functools.cache
def is_emulated():
    return can_run_cuda() and not succeeds(BUILD / "has_gpu")
