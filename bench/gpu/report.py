"""The results file, in Markdown."""

import json
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bench.gpu.stages import Stage

PEERS = ("eager", "torch.compile", "cuDNN")
Row = dict[str, Any]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n"


def _speedup(row: Row) -> float:
    seconds = row["seconds"]
    return float(min(seconds[peer] for peer in PEERS if peer in seconds) / seconds["ndpool"])


def _bandwidth(row: Row) -> float:
    return float(row["seconds"]["copy"] / row["seconds"]["ndpool"])


def _targets(rows: list[Row]) -> str:
    """They are for the forward pass of the benchmark's main layers, in both layouts."""
    main = [row for row in rows if row["suite"] == "layers"]
    if not main:
        return ""

    def line(what: str, value: float, target: float, row: Row | None = None) -> list[str]:
        where = f" ({row['name']}, {row['layout']})" if row else f" ({len(main)} rows)"
        return [what, f"{value:.2f}{where}", f"{target}", "met" if value >= target else "MISSED"]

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


def write_up(stages: list[Stage], path: Path, rehearse: bool, seconds: float) -> tuple[str, str]:
    """The summary, and the rest."""
    # A line without its end was cut short.
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n")[:-1]]
    timed = [row for row in rows if {"ndpool", "eager"} <= row["seconds"].keys()]
    summary = "# ndpool on CUDA\n\n"
    if rehearse:
        summary += "**A rehearsal. No GPU was used, and the times are the CPU's.**\n\n"
    summary += "".join(f"    {line}\n" for stage in stages[:1] for line in stage.log.splitlines())
    summary += f"\nThe run took {seconds:.0f} s.\n\n"
    outcomes = ([stage.name, stage.outcome, f"{stage.seconds:.0f}"] for stage in stages)
    summary += _table(["Stage", "Outcome", "Seconds"], outcomes) + _targets(timed)

    details = _times(timed) + "## Contenders left out\n\n"
    for row in rows:
        for name, note in row["notes"].items():
            details += f"- {name} on {row['name']}, {row['layout']}: {note}\n"
    for stage in stages[1:]:
        if stage.log.strip() and not (stage.outcome == "passed" and "build" in stage.name):
            lines = stage.log.splitlines()[-60:]
            details += f"\n## Log: {stage.name}\n\n" + "".join(f"    {line}\n" for line in lines)
    return summary, details
