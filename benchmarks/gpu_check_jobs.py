"""The processes that scripts/gpu-check starts, and the report that it writes as they end."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]


class Report:
    """Markdown, on the screen and in a file that is whole after every line."""

    def __init__(self, path: Path, seconds: float) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("")
        self.path = path
        self.start = time.monotonic()
        self.seconds = seconds
        self.failures: list[str] = []
        self.details: list[str] = []  # which wait for the end of a table

    def deadline(self, share: float = 1) -> float:
        """When this share of the time is over."""
        return self.start + share * self.seconds

    def after(self, share: float) -> float:
        """When this share of the time has passed from now, or else all of it."""
        return min(time.monotonic() + share * self.seconds, self.deadline())

    def line(self, text: str = "") -> None:
        print(text, flush=True)
        with self.path.open("a") as file:
            file.write(text + "\n")

    def section(self, title: str, *columns: str) -> None:
        while self.details:
            self.line(self.details.pop(0))
        self.line(f"\n## {title} (at {time.monotonic() - self.start:.0f} s)\n")
        if columns:
            self.row(*columns)
            self.line("|---" * len(columns) + "|")

    def row(self, *cells: str) -> None:
        self.line("| " + " | ".join(cells) + " |")

    def fail(self, what: str, output: str) -> None:
        self.failures.append(what)
        self.note(what, output)

    def note(self, what: str, output: str) -> None:
        self.details += [f"\n{what}:\n", *(f"    {line}" for line in output.splitlines()[-30:])]


class Job:
    """A command in the background, with all that it starts."""

    def __init__(
        self,
        command: Command,
        variables: Mapping[str, str] | None = None,
        folder: Path | None = None,
    ) -> None:
        self.log = tempfile.NamedTemporaryFile("w")  # noqa: SIM115 (it lasts as long as the job)
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=self.log,
            stderr=subprocess.STDOUT,
            env=os.environ | dict(variables or {}),
            cwd=folder,
            start_new_session=True,
        )
        running.append(self)

    @property
    def output(self) -> str:
        return Path(self.log.name).read_text(errors="replace")

    def close_input(self) -> None:
        assert self.process.stdin is not None
        self.process.stdin.close()

    def wait_for(self, text: str, deadline: float) -> bool:
        """Says whether it has printed this by then. Otherwise it is ended."""
        while text not in self.output:
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.end()
                return False
            time.sleep(0.1)
        return True

    def finish(self, deadline: float) -> int | None:
        """Its exit status, or None if it had to be ended."""
        try:
            return self.process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            self.end()
            return None

    def end(self) -> None:
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


running: list[Job] = []
