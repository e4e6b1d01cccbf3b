"""A progress bar on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

WIDTH = 24


@contextmanager
def progress_bar() -> Iterator[Callable[[float], None]]:
    """Gives a function that adds a fraction of the work. Only a terminal gets a bar."""
    if not sys.stderr.isatty():
        yield lambda _fraction: None
        return
    started, done, shown = time.monotonic(), 0.0, ""

    def advance(fraction: float) -> None:
        nonlocal done, shown
        done += fraction
        line = f"[{'#' * round(done * WIDTH):.<{WIDTH}}] {done:4.0%}"
        if done > 0:
            line += f", {(time.monotonic() - started) * max(1 / done - 1, 0):.0f} s left"
        if line != shown:
            print(f"\r{line:{len(shown)}}", end="", file=sys.stderr, flush=True)
            shown = line

    try:
        advance(0)
        yield advance
    finally:
        print(f"\r{'':{len(shown)}}\r", end="", file=sys.stderr, flush=True)
