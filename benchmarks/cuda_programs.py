"""Which of nvcc's programs runs a workload at a precision."""

from pathlib import Path

PRECISIONS = "bfloat16", "tf32", "float"
LARGE = "resnet50_train", "gpt2_train"


def program_of(workload: str, precision: str) -> str:
    size = "_large" if workload in LARGE else ""
    return f"bench{size}_cuda" + ("_bfloat16" if precision == "bfloat16" else "")


def bench_command(build: Path, workload: str, precision: str) -> list[str]:
    program = build / "benchmarks" / program_of(workload, precision)
    return [str(program), workload, "--device=cuda", *(["--tf32"] if precision == "tf32" else [])]
