"""The benchmark of scripts/gpu-check: etch beside PyTorch, and its slowest kernels."""

import json
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cuda_programs import LARGE, PRECISIONS, bench_command
from gpu_check_jobs import Job, Report

PEER = Path(__file__).with_name("peers") / "torch_cuda_peer.py"
SECONDS = 0.2  # for each timing
COLUMNS = "workload", "precision", "etch ms", "eager", "graphed", "compiled", "ratio to the best"

# These have every precision. Each list is one process of PyTorch for each.
MODELS = [
    ["cnn_train", "transformer_train", "mlp_train", "unet_train"],
    ["resnet18_train", "resnet18_infer"],
    ["mobilenet_train"],
]
ONLY_IN_FLOAT = ["fused_reduce", "tcn_infer", "penalty_train", "attention_train", "lstm_train"]
WITHOUT_PEER = ["decode_16", "decode_q4"]
UNCOMPILED = "penalty_train", "attention_train", "lstm_train"  # see torch_peer.runs_in
PROFILED = [*((name, "bfloat16") for name in LARGE), ("cnn_train", "float")]


@dataclass
class Group:
    """Workloads that are timed together."""

    names: list[str]
    precision: str
    peer: Job | None = None

    def specs(self) -> list[str]:
        return [
            f"{name}:{mode}:{self.precision}"
            for name in self.names
            for mode in ("eager", "channels_last", "compile")
            if name not in WITHOUT_PEER and (mode == "eager" or name not in UNCOMPILED)
        ]


def groups_of(wanted: list[str]) -> list[Group]:
    """The most important come first, in case the time runs out."""
    large = [[name] for name in LARGE]
    order = [(large, "bfloat16"), (MODELS, "float"), (MODELS, "bfloat16"), (MODELS, "tf32")]
    order += [([ONLY_IN_FLOAT + WITHOUT_PEER], "float"), *((large, p) for p in PRECISIONS[1:])]
    groups = [
        Group([name for name in names if name in wanted or not wanted], precision)
        for lists, precision in order
        for names in lists
    ]
    return [group for group in groups if group.names]


def records_in(output: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output.splitlines() if re.fullmatch(r'\{".*\}', line)]


def row_for(name: str, precision: str, records: list[dict[str, Any]]) -> list[str]:
    def best(pattern: str) -> float | None:
        own = (r for r in records if r.get("workload") == name)
        return min((r["ms"] for r in own if re.fullmatch(pattern, r["peer"])), default=None)

    layouts = "torch-(eager|channels_last)"
    times = [best(each) for each in ("etch", layouts, layouts + "-graph", "torch-compile.*")]
    etch, peer = times[0], best("torch.*")
    ratio = f"{peer / etch:.2f}" if etch and peer else ""
    return [name, precision, *("" if ms is None else f"{ms:.4g}" for ms in times), ratio]


def slowest_kernels(listed: str, count: int = 10) -> list[list[str]]:
    """From what kernel_times.cpp writes: each one's share, microseconds a launch, and name."""
    fields = [line.split("\t", 2) for line in listed.splitlines()]
    kernels = sorted(((int(ns), int(n), name) for ns, n, name in fields), reverse=True)
    total = sum(ns for ns, _, _ in kernels)
    rows = []
    for ns, launches, name in kernels[:count]:
        short = re.sub(r"^void |etch::detail::cuda::|std::integer_sequence<.*?>, ", "", name)
        quoted = "`" + short[:140].replace("|", r"\|") + "`"
        rows.append([f"{ns / total:.1%}", f"{ns / launches / 1e3:.1f}", quoted])
    return rows


@dataclass
class Speed:
    report: Report
    build: Path
    groups: list[Group]
    rehearses: bool

    def start_peers(self, python: str) -> None:
        """They compile while etch does."""
        options = ["--device=cpu", "--seconds=0"] if self.rehearses else [f"--seconds={SECONDS}"]
        variables = {"TORCHINDUCTOR_COMPILE_THREADS": "2", "OMP_NUM_THREADS": "1"}
        for group in self.groups:
            if specs := group.specs():
                command = [python, "-B", str(PEER), "--after-input", *options, *specs]
                group.peer = Job(command, variables)

    def await_peers(self, deadline: float) -> None:
        """Nothing may be compiling when the timing starts."""
        for group in self.groups:
            if group.peer and not group.peer.wait_for('{"ready"', deadline):
                what = f"PyTorch was not ready for {' '.join(group.names)} in {group.precision}"
                self.report.note(what, group.peer.output)
                group.peer = None

    def run_etch(self, names: list[str], precision: str, *options: str, **variables: str) -> str:
        command = [*bench_command(self.build, names[0], precision), *names[1:], *options]
        if self.rehearses:
            command += ["--samples=1", "--seconds=0"]
        job = Job([self.build / "with-gpu", *command], variables)
        if job.finish(self.report.deadline()) not in (0, None):
            self.report.fail(f"{' '.join(names)} in {precision}", job.output)
        return job.output

    def time_group(self, group: Group) -> None:
        output = self.run_etch(group.names, group.precision, f"--seconds={SECONDS}")
        if group.peer:
            group.peer.close_input()
            group.peer.finish(self.report.deadline())
            output += group.peer.output
        records = records_in(output)
        for record in (record for record in records if "failed" in record):
            self.report.note(f"PyTorch failed at {record['failed']}", record["error"])
        for name in group.names:
            self.report.row(*row_for(name, group.precision, records))

    def time_groups(self, title: str, groups: list[Group]) -> None:
        if groups:
            self.report.section(title, *COLUMNS)
        for group in groups:
            if time.monotonic() < self.report.deadline():
                self.time_group(group)
            else:
                self.report.row(" ".join(group.names), group.precision, "out of time", *[""] * 4)

    def profile(self, name: str, precision: str) -> None:
        self.report.section(
            f"The slowest kernels of {name} in {precision}", "share", "µs", "kernel"
        )
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "times"
            library = self.build / "benchmarks/libkernel_times.so"
            variables = {"CUDA_INJECTION64_PATH": str(library), "KERNEL_TIMES": str(file)}
            self.run_etch([name], precision, "--steps=5", **variables)
            for row in slowest_kernels(file.read_text()) if file.exists() else []:
                self.report.row(*row)
            if not file.exists():
                self.report.row("", "", "none were recorded: that takes CUPTI, a GPU and time")

    def run(self) -> None:
        first = len(LARGE) + len(MODELS)
        self.time_groups("Speed", self.groups[:first])
        for name, precision in PROFILED:
            if any(name in group.names for group in self.groups):
                self.profile(name, precision)
        self.time_groups("Speed, continued", self.groups[first:])
