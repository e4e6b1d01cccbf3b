"""Commands that run side by side, each with a log and a time limit."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# A container may show all of its host's cores, and each job takes a gigabyte or two.
CORES = min(len(os.sched_getaffinity(0)), 16)
_SECONDS_BETWEEN_RECORDS = 5


@dataclass
class Stage:
    name: str
    outcome: str = "running"
    log: str = ""
    seconds: float = 0
    is_optional: bool = False
    process: subprocess.Popen[bytes] | None = None
    log_path: Path = Path()
    started: float = 0
    deadline: float = 0
    excuses: Sequence[str] = ()  # A failure whose log has one of these is only a skip.

    @property
    def is_fine(self) -> bool:
        return self.is_optional or self.outcome == "passed" or self.outcome.startswith("skipped")

    def poll(self) -> bool:
        """Whether it has ended. Past its deadline it is stopped, with its children."""
        if self.process is None:
            return True
        status = self.process.poll()
        if status is None and time.monotonic() < self.deadline:
            return False
        if status is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self.process = None
        self.seconds = time.monotonic() - self.started
        self.log = self.log_path.read_text(encoding="utf-8", errors="replace")
        excuse = next((text for text in self.excuses if text in self.log), None)
        if status == 0:
            self.outcome = "passed"
        elif excuse:
            self.outcome = f"skipped: {excuse}"
        else:
            self.outcome = "OUT OF TIME" if status is None else "FAILED"
        print(f"{self.name}: {self.outcome} after {self.seconds:.0f} s", flush=True)
        return True


class Stages:
    """While it waits it calls `record` every few seconds, so a killed run keeps its results."""

    def __init__(self, folder: Path, seconds: float, record: Callable[[], object]) -> None:
        self._record = record
        self._recorded = 0.0
        self.all: list[Stage] = []
        self._folder = folder
        self._deadline = time.monotonic() + seconds

    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def start(
        self,
        name: str,
        command: Sequence[object],
        *,
        seconds: float = 3600,
        excuses: Sequence[str] = (),
        environment: dict[str, str] | None = None,
    ) -> Stage:
        now = time.monotonic()
        stage = Stage(name, started=now, deadline=min(now + seconds, self._deadline))
        stage.excuses = excuses
        stage.log_path = self._folder / f"stage-{len(self.all)}.log"
        with stage.log_path.open("wb") as log:
            stage.process = subprocess.Popen(
                [str(word) for word in command],
                env=os.environ | (environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self.all.append(stage)
        return stage

    def skip(self, name: str, reason: str) -> None:
        self.all.append(Stage(name, f"skipped: {reason}"))

    def _wait(self) -> None:
        time.sleep(0.1)
        if time.monotonic() > self._recorded + _SECONDS_BETWEEN_RECORDS:
            self._record()
            self._recorded = time.monotonic()

    def passes(self, stage: Stage) -> bool:
        """Waits for it, and keeps the others to their limits meanwhile."""
        while stage in [each for each in self.all if not each.poll()]:
            self._wait()
        return stage.outcome == "passed"

    def finish(self, within: float) -> None:
        for stage in self.all:
            stage.deadline = min(stage.deadline, time.monotonic() + within)
        while sum(not stage.poll() for stage in self.all):
            self._wait()
