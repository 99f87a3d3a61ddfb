"""Builds the CUDA back end, tests it on this machine's GPU, and times it beside PyTorch.

The results go into a report as they come, the most important first. What the time does not allow is
named there. PYTHON names an interpreter whose PyTorch has CUDA.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from gpu_check_jobs import Command, Job, Report, running
from gpu_check_speed import Speed, groups_of

ROOT = Path(__file__).resolve().parents[1]

# The shares of the time by which each stage must be over.
BUILT = 0.75
TESTING = 0.13  # on top of the build
PEERS_READY = 0.7


def find_gpu() -> tuple[str, str]:
    """A description, and its architecture as CMake spells it."""
    if not shutil.which("nvidia-smi"):
        sys.exit("gpu-check: nvidia-smi is not on the PATH; --rehearse runs without a GPU")
    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True, check=False).stdout
    if not (found := re.match(r".*, (\d+)\.(\d)$", listed, re.MULTILINE)):
        sys.exit("gpu-check: nvidia-smi finds no GPU")
    return found[0], f"{found[1]}{found[2]}-real"


def build(report: Report, folder: Path, architecture: str) -> None:
    """What fails to build fails its tests, and the rest goes on."""
    report.section("Build")
    options = ["ETCH_CUDA=ON", "ETCH_BUILD_TESTS=ON", "ETCH_BUILD_BENCHMARKS=ON"]
    options += ["CMAKE_BUILD_TYPE=Release", "CMAKE_CXX_FLAGS_RELEASE=-O2"]
    options += ["CMAKE_CUDA_FLAGS_RELEASE=-O2", f"CMAKE_CUDA_ARCHITECTURES={architecture}"]
    generator = ["-GNinja"] if shutil.which("ninja") else []
    cores = str(len(os.sched_getaffinity(0)))
    keep_going = ["--", "-k", *(["0"] if generator else [])]
    stages: list[Command] = [
        ["cmake", "-S", ROOT, "-B", folder, *generator, *(f"-D{option}" for option in options)],
        ["cmake", "--build", folder, "--parallel", cores, "--target", "gpu_check", *keep_going],
    ]
    for command in stages:
        job = Job(command)
        if (status := job.finish(report.deadline(BUILT))) != 0:
            report.fail("the build", job.output)
            report.line("It failed." if status else "It needs more cores, or more --minutes.")
            return
    report.line(f"Done, for {architecture} on {cores} cores.")


def start_tests(folder: Path, rehearses: bool) -> dict[str, Job | str]:
    """Each test's job, or why it cannot run."""
    api, ops = folder / "tests/cuda/cuda_test", folder / "tests/cuda/cuda_ops_test"

    def start(*command: str | Path, **variables: str) -> Job:
        return Job([folder / "with-gpu", *command], variables)

    def sanitized(tool: str, *command: str | Path, **variables: str) -> Job | str:
        if rehearses or not shutil.which("compute-sanitizer"):
            return "compute-sanitizer is missing, or has no GPU"
        # The tests make some calls fail on purpose.
        options = ["--error-exitcode=1", "--report-api-errors=no", f"--tool={tool}"]
        return start("compute-sanitizer", *options, *command, **variables)

    ranks = [sys.executable, "-B", "-m", "unittest", "-v", "programs.test_cuda_ranks"]
    return {
        "the device's tests": start(api),
        "the table of ops": start(ops),
        "convolutions without cuDNN": start(api, "[convolves]", ETCH_NO_CUDNN="1"),
        "loops beyond 32 bits": "an emulator is too slow" if rehearses else start(api, "[huge]"),
        "ranks, as far as there are GPUs": (
            Job(ranks, {"ETCH_BUILD": str(folder)}, ROOT / "tests")
            if (folder / "tests/mpi/cuda_ranks_test").exists()
            else "MPI is missing"
        ),
        "memcheck": sanitized("memcheck", api),
        "memcheck of the ops": sanitized("memcheck", ops, ETCH_CUDA_DEBUG="1"),
        "racecheck of reductions": sanitized("racecheck", api, "[reduces]"),
        "racecheck of attention": sanitized("racecheck", api, "[attends]"),
    }


def test(report: Report, folder: Path, rehearses: bool) -> None:
    """All run at once."""
    report.section("Tests", "test", "result")
    deadline = report.after(1 / 2 if rehearses else TESTING)
    for name, job in start_tests(folder, rehearses).items():
        if isinstance(job, str):
            report.row(name, f"not run: {job}")
        elif (status := job.finish(deadline)) is None:
            report.row(name, "not finished in time")
            report.fail(f"{name} (not finished)", job.output)
        else:
            report.row(name, "passed" if status == 0 else "FAILED")
            if status != 0:
                report.fail(name, job.output)


def check(report: Report, arguments: argparse.Namespace) -> None:
    if arguments.rehearse:
        gpu, architecture = "an emulator. **Its times mean nothing**", "80-virtual"
    else:
        gpu, architecture = find_gpu()
    report.line(f"# etch on {gpu}")
    folder = (arguments.built or ROOT / "build/gpu").resolve()
    speed = Speed(report, folder, groups_of(arguments.workloads), arguments.rehearse)
    speed.start_peers(os.environ.get("PYTHON", sys.executable))
    if not arguments.built:
        build(report, folder, architecture)
    if (folder / "with-gpu").exists():
        test(report, folder, arguments.rehearse)
        speed.await_peers(report.deadline(PEERS_READY))
        speed.run()
    else:
        report.fail("finding a build", str(folder))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    parser.add_argument("--minutes", type=float, default=8.8, help="default: %(default)s")
    parser.add_argument("--report", type=Path, default=ROOT / "build/gpu-report.md")
    parser.add_argument("--built", type=Path, metavar="FOLDER", help="use this build as it is")
    parser.add_argument("--rehearse", action="store_true", help="under the emulator, on one sample")
    arguments = parser.parse_args()
    known = sorted({name for group in groups_of([]) for name in group.names})
    if unknown := set(arguments.workloads) - set(known):
        parser.error(f"there is no workload {unknown.pop()}; there are: {' '.join(known)}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("gpu-check: ended"))
    report = Report(arguments.report, 60 * arguments.minutes)
    try:
        check(report, arguments)
    finally:
        for job in running:
            job.end()
    report.section("Outcome")
    report.line(f"FAILED: {'; '.join(report.failures)}." if report.failures else "Nothing failed.")
    print(f"\nThe report is {arguments.report}.")
    sys.exit(1 if report.failures else 0)


if __name__ == "__main__":
    main()
