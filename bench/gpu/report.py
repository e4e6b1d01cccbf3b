"""The results file, in Markdown."""

import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

from bench.gpu.rows import Row, latest
from bench.gpu.stages import Stage

PEERS = ("eager", "torch.compile", "cuDNN")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n"


def _is_timed(row: Row) -> bool:
    return "ndpool" in row["seconds"] and any(peer in row["seconds"] for peer in PEERS)


def _speedup(row: Row) -> float:
    seconds = row["seconds"]
    return float(min(seconds[peer] for peer in PEERS if peer in seconds) / seconds["ndpool"])


def _bandwidth(row: Row) -> float:
    return float(row["seconds"]["copy"] / row["seconds"]["ndpool"])


def _targets(rows: list[Row]) -> str:
    """They are for the forward pass of the benchmark's main layers, in both layouts."""
    planned = [row for row in rows if row["suite"] == "layers"]
    main = list(filter(_is_timed, planned))
    met = "met" if main == planned else "unknown, as rows are missing"
    count = f"{len(main)} of {len(planned)}"
    if not main:
        return ""

    def line(what: str, value: float, target: float, row: Row | None = None) -> list[str]:
        where = f" ({row['name']}, {row['layout']})" if row else f" ({count} rows)"
        return [what, f"{value:.2f}{where}", f"{target}", met if value >= target else "MISSED"]

    slowest = min(main, key=_speedup)
    mean = statistics.geometric_mean(map(_speedup, main))
    lines = [
        line("Geometric mean over the fastest peer", mean, 1.5),
        line("Lowest over the fastest peer", _speedup(slowest), 0.9, slowest),
    ]
    if small := [row for row in main if row["is_small"]]:
        worst = min(small, key=_bandwidth)
        what = "Lowest share of copy bandwidth, windows up to 3"
        lines.append(line(what, _bandwidth(worst), 0.8, worst))
    return _table(["Measure", "Value", "Target on an H100", ""], lines)


def _times(rows: list[Row]) -> str:
    names = ("ndpool", *PEERS, "copy")

    def line(row: Row) -> list[str]:
        seconds = row["seconds"]
        return [
            *(row[key] for key in ("name", "layout", "what")),
            *(f"{seconds[name] * 1e6:.0f}" if name in seconds else "" for name in names),
            f"{row['bytes'] / seconds['ndpool'] / 1e9:.0f}",
            f"{_bandwidth(row):.2f}",
            f"{_speedup(row):.2f}",
        ]

    header = ["Layer", "Layout", "Problem", *names, "GB/s", "Of copy", "Over fastest peer"]
    return "## Times, in microseconds\n\n" + _table(header, map(line, rows))


def _excerpt(log: str) -> list[str]:
    """The first fault is usually the one that explains the others."""
    lines = log.splitlines()
    return lines if len(lines) <= 400 else [*lines[:300], "[...]", *lines[-100:]]


def write_up(stages: list[Stage], path: Path, rehearse: bool, seconds: float) -> tuple[str, str]:
    """The summary, and the rest."""
    rows = latest(path)
    summary = "# ndpool on CUDA\n\n"
    if rehearse:
        summary += "**A rehearsal. No GPU was used, and the times are the CPU's.**\n\n"
    summary += "".join(f"    {line}\n" for stage in stages[:1] for line in stage.log.splitlines())
    summary += f"\nThe run took {seconds:.0f} s.\n\n"
    outcomes = ([stage.name, stage.outcome, f"{stage.seconds:.0f}"] for stage in stages)
    summary += _table(["Stage", "Outcome", "Seconds"], outcomes) + _targets(rows)

    details = _times(list(filter(_is_timed, rows))) + "## Contenders left out\n\n"
    for row in rows:
        for name, note in row["notes"].items():
            details += f"- {name} on {row['name']}, {row['layout']}: {note}\n"
    for stage in stages[1:]:
        if stage.log.strip() and not (stage.outcome == "passed" and "build" in stage.name):
            lines = _excerpt(stage.log)
            details += f"\n## Log: {stage.name}\n\n" + "".join(f"    {line}\n" for line in lines)
    return summary, details
