"""Checks and times the contenders of one row."""

import math
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from bench.contender import Form, Library
from bench.peers import PEERS
from bench.problem import Problem
from bench.results import Row, Timing

# A sample is a batch of calls long enough for the clock and the loop around it not to show.
SAMPLE_SECONDS = 200e-6
# A turn is one form's share of one pass. It takes samples for this long, and at least two.
TURN_SECONDS = 4e-3
# A call this long makes a turn alone: neither cold caches nor sleeping threads show in it.
LONG_CALL_SECONDS = 25e-3
# After the first pass and after the second, forms this many times slower than the fastest peer
# drop out. One peer has been seen to range 2x between passes.
DROP_FACTORS = (5.0, 2.0)


@dataclass
class _Entry:
    library: str
    thread_pool: str
    form: Form
    seconds: float = math.inf  # per call, the least so far

    def sample(self, calls: int) -> None:
        start = time.perf_counter()
        self.form.run(calls)
        self.seconds = min(self.seconds, (time.perf_counter() - start) / calls)

    def take_turn(self) -> None:
        self.sample(1)
        if self.seconds > LONG_CALL_SECONDS:
            return
        deadline = time.perf_counter() + TURN_SECONDS
        while True:
            self.sample(math.ceil(SAMPLE_SECONDS / self.seconds))
            if time.perf_counter() > deadline:
                return


def _others_are_running() -> bool:
    me = str(threading.get_native_id())
    for task in Path("/proc/self/task").glob("*"):
        try:
            if task.name != me and (task / "stat").read_bytes().rpartition(b") ")[2][:1] == b"R":
                return True
        except OSError:  # The thread has ended.
            continue
    return False


def wait_for_idle_threads() -> None:
    """Lets the last contender's workers stop spinning."""
    deadline = time.perf_counter() + 2
    while _others_are_running():
        if time.perf_counter() > deadline:
            raise SystemExit(
                "error: worker threads never stop spinning, which would slow other contenders; "
                "unset OMP_WAIT_POLICY and GOMP_SPINCOUNT"
            )
        time.sleep(250e-6)


def _checked_entries(libraries: dict[str, Library], problem: Problem, row: Row) -> list[_Entry]:
    """The forms that give the right result. The faults of the others go in the row."""
    entries = []
    for name, library in libraries.items():
        try:
            for form in library.forms(problem, row.threads):
                fault = None
                if form.outputs:
                    problem.poison()
                    fault = problem.fault(*form.outputs(), strict=name == "ndpool")
                if fault:
                    row.faults[name] = f"{form.label}: {fault}"
                else:
                    entries.append(_Entry(name, library.thread_pool, form))
        except Exception as error:  # Each library has its own kinds, and the rest can still run.
            row.faults[name] = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    return entries


def _contenders_within(entries: list[_Entry], factor: float) -> list[_Entry]:
    """Without the peers' forms that cannot be the fastest of all, or of the core peers."""
    peers = [entry for entry in entries if entry.library in PEERS and entry.form.counted]

    def limit(entry: _Entry) -> float:
        core_only = PEERS[entry.library].core
        rivals = (e.seconds for e in peers if PEERS[e.library].core or not core_only)
        return factor * min(rivals, default=math.inf)

    return [e for e in entries if e.library not in PEERS or e.seconds <= limit(e)]


def measure(
    row: Row, problem: Problem, libraries: dict[str, Library], passes: int, evictor: Form | None
) -> None:
    """Fills in the row with each library's least time over its forms and the passes.

    With an evictor, a turn is one call after the evictor has run through the caches.
    """
    entries = running = _checked_entries(libraries, problem, row)
    last: _Entry | None = None
    for number in range(passes):
        for entry in running:
            if not (last and last.thread_pool == entry.thread_pool == "OpenMP"):
                wait_for_idle_threads()
            if evictor:
                evictor.run(1)
                entry.sample(1)
            else:
                entry.take_turn()
            last = entry
        if number < len(DROP_FACTORS):
            running = _contenders_within(running, DROP_FACTORS[number])
    for entry in sorted(entries, key=lambda entry: entry.seconds):
        timing = Timing(entry.seconds * 1e6, entry.form.label, entry.form.counted)
        row.timings.setdefault(entry.library, timing)
        if entry.library == "ndpool":
            row.workspace_bytes = entry.form.workspace_bytes
