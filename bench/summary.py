"""The figures that the project's speed targets are about, for each layout and thread count."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean
from typing import NamedTuple

from bench.layers import LAYOUTS, SUITES
from bench.peers import PEERS
from bench.results import Results, Row, ratio

Column = tuple[str, int]  # layout and threads
Metric = Callable[[Row], float | None]


class Target(NamedTuple):
    cf: float
    cl: float
    at_least: bool

    def is_met(self, value: float, layout: str) -> bool:
        bound = self.cf if layout == "cf" else self.cl
        return value >= bound if self.at_least else value <= bound

    def __str__(self) -> str:
        bounds = f"{self.cf:g}" if self.cf == self.cl else f"{self.cf:g} CF, {self.cl:g} CL"
        return f"{'≥' if self.at_least else '≤'} {bounds}"


def _at_least(cf: float, cl: float | None = None) -> Target:
    return Target(cf, cl or cf, at_least=True)


def _at_most(bound: float) -> Target:
    return Target(bound, bound, at_least=False)


class Cell(NamedTuple):
    value: float
    note: str  # how many rows went into a mean, or which row was the worst


def _mean(values: list[tuple[float, Row]]) -> Cell:
    count = f"n={len(values)}" if len(values) > 1 else ""
    return Cell(geometric_mean(value for value, _ in values), count)


def _only(values: list[tuple[float, Row]]) -> Cell:
    """For a figure of one row that may be 0, which a geometric mean refuses."""
    [(value, _)] = values
    return Cell(value, "")


def _least(values: list[tuple[float, Row]]) -> Cell:
    value, row = min(values, key=lambda pair: pair[0])
    return Cell(value, row.layer)


@dataclass(frozen=True)
class Figure:
    title: str
    rows: list[Row]
    metric: Metric
    target: Target | None = None
    combine: Callable[[list[tuple[float, Row]]], Cell] = _mean

    def cell(self, column: Column) -> Cell | None:
        rows = [row for row in self.rows if (row.layout, row.threads) == column]
        values = [(value, row) for row in rows if (value := self.metric(row)) is not None]
        return self.combine(values) if values else None


def columns(results: Results) -> list[Column]:
    present = {(row.layout, row.threads) for row in results.rows}
    return sorted(present, key=lambda column: (list(LAYOUTS).index(column[0]), column[1]))


def _charged_for_python(row: Row) -> float | None:
    """The speed-up if ndpool paid a Python call's 2 µs wherever its rival does."""
    peer, own = row.fastest_peer(core_only=True), row.time("ndpool")
    if not (peer and own):
        return None
    return ratio(row.time(peer), own + (2 if PEERS[peer].module else 0))


def _against_peers(suite: str, rows: list[Row]) -> Iterator[Figure]:
    name = SUITES[suite]
    if suite == "layers":
        core = partial(Row.speedup, core_only=True)
        sliding = [row for row in rows if row.sliding]
        yield Figure(f"{name}: speed-up over the core peers", rows, core, _at_least(3.0, 1.8))
        yield Figure("… sliding max and average only", sliding, core, _at_least(1.5, 1.0))
        yield Figure("… charging ndpool for Python calls", rows, _charged_for_python)
        yield Figure("… over all peers", rows, Row.speedup)
        yield Figure("… worst layer, over the core peers", rows, core, _at_least(0.9), _least)
    else:
        target = _at_least(2.5, 1.5) if suite == "added" else _at_least(2.0, 1.3)
        yield Figure(f"{name}: speed-up over all peers", rows, Row.speedup, target)
        yield Figure("… worst layer", rows, Row.speedup, None, _least)
    floor_target = _at_most(2.3) if suite == "layers" else None
    yield Figure(f"{name}: time ÷ floor", rows, Row.over_floor, floor_target)


def figures(results: Results) -> Iterator[Figure]:
    """Some have no cells, if the run was filtered."""
    known = {(row.layer, row.layout, row.threads): row for row in results.rows}

    def over_baseline(row: Row, library: str = "ndpool") -> float | None:
        baseline = known.get((row.baseline or "", row.layout, row.threads))
        return ratio(row.time(library), baseline.time(library)) if baseline else None

    def over_one_thread(row: Row) -> float | None:
        serial = known.get((row.layer, row.layout, 1)) if row.threads > 1 else None
        return ratio(serial.time("ndpool"), row.time("ndpool")) if serial else None

    def workspace(row: Row) -> float | None:
        return row.workspace_bytes / row.threads / 1024 if row.time("ndpool") else None

    suites = {suite: [row for row in results.rows if row.suite == suite] for suite in SUITES}

    def by_layer(suite: str) -> Iterator[tuple[Row, list[Row]]]:
        for first in {row.layer: row for row in suites[suite]}.values():
            yield first, [row for row in suites[suite] if row.layer == first.layer]

    for suite in ("layers", "added", "backward", "indices", "bfloat16", "uint8"):
        yield from _against_peers(suite, suites[suite])
    yield Figure("Threads: speed-up over one, the 32 layers", suites["layers"], over_one_thread)
    yield Figure("Threads: speed-up over one, every row", results.rows, over_one_thread)
    yield Figure("… worst row", results.rows, over_one_thread, _at_least(1), _least)
    for first, rows in by_layer("scaling"):
        if first.baseline:
            yield Figure(f"… {first.layer}", rows, over_one_thread, _at_least(1))
    for suite, bound in (("windows", 2), ("scaling", 11)):
        for first, rows in by_layer(suite):
            title = f"{SUITES[suite]}: time of {first.layer} ÷ {first.baseline}"
            yield Figure(title, rows, over_baseline, _at_most(bound))
            if suite == "scaling":
                yield Figure("… the floor's", rows, partial(over_baseline, library="floor"))
    for first, rows in by_layer("scaling"):
        title = f"Scaling: KiB of workspace per thread, {first.layer}"
        yield Figure(title, rows, workspace, combine=_only)
    for first, rows in by_layer("tiny"):
        title = f"Tiny calls: µs through a Plan, {first.layer}"
        yield Figure(title, rows, lambda row: row.time("ndpool"), _at_most(0.3))
