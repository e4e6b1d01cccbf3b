"""The results file, in Markdown."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from bench.gpu.layers import TARGET_SUITES
from bench.gpu.rows import Row, latest
from bench.gpu.stages import Stage

PEERS = ("eager", "torch.compile", "cuDNN")
_NOISE = 1.05


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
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
    """They are for each form of the benchmark's 32 layers, in both layouts."""

    def line(suite: str) -> list[str]:
        planned = [row for row in rows if row["suite"] == suite]
        timed = list(filter(_is_timed, planned))
        met = "met" if timed == planned else "unknown, as rows are missing"

        def cell(value: float, target: float, where: str) -> str:
            return f"{value:.2f} ({where}): {met if value >= target else 'MISSED'}"

        def lowest(among: list[Row], measure: Callable[[Row], float], target: float) -> str:
            if not among:
                return ""
            worst = min(among, key=measure)
            below = sum(measure(row) < target for row in among)
            where = f"{worst['name']}, {worst['layout']}; {below} of {len(among)} are below"
            return cell(measure(worst), target, where)

        mean = statistics.geometric_mean(map(_speedup, timed))
        return [
            suite,
            cell(mean, 1.5, f"{len(timed)} of {len(planned)} rows"),
            lowest(timed, _speedup, 0.9),
            lowest([row for row in timed if row["is_small"]], _bandwidth, 0.8),
        ]

    suites = [
        name
        for name in TARGET_SUITES
        if any(_is_timed(row) and row["suite"] == name for row in rows)
    ]
    header = [
        "The 32 layers",
        "Geometric mean over the fastest peer; target 1.5",
        "Lowest over it; target 0.9",
        "Lowest share of a copy's bandwidth, windows up to 3x3; target 0.8",
    ]
    return table(header, map(line, suites)) if suites else ""


def _wrong_choices(rows: list[Row]) -> str:
    """A row's first method is the one that a plan chooses."""
    lines, losses = [], []
    for row in rows:
        (chosen, seconds), *_ = methods = row["methods"].items()
        best, least = min(methods, key=lambda method: method[1])
        losses.append(seconds / least)
        if seconds > _NOISE * least:
            lines.append([row["name"], row["layout"], chosen, best, f"{seconds / least:.2f}"])
    if not rows:
        return ""
    return (
        f"On {len(lines)} of {len(rows)} rows another method was over {_NOISE - 1:.0%} faster than "
        f"the chosen one. The best would be {statistics.geometric_mean(losses):.3f} times as fast "
        "on average.\n\n"
    ) + table(["Layer", "Layout", "Chosen", "Fastest", "Chosen ÷ fastest"], lines) * bool(lines)


def _methods(rows: list[Row]) -> str:
    def line(row: Row) -> list[str]:
        shares = (
            f"{name}: {row['copy'] / seconds:.2f}" for name, seconds in row["methods"].items()
        )
        return [row["name"], row["layout"], "; ".join(shares)]

    header = ["Layer", "Layout", "Share of a copy's bandwidth, the chosen method first"]
    return "## Every method\n\n" + table(header, map(line, rows))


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
    return "## Times, in microseconds\n\n" + table(header, map(line, rows))


def _excerpt(log: str) -> list[str]:
    """The first fault is usually the one that explains the others."""
    lines = log.splitlines()
    return lines if len(lines) <= 400 else [*lines[:300], "[...]", *lines[-100:]]


def write_up(stages: list[Stage], folder: Path, rehearse: bool, seconds: float) -> tuple[str, str]:
    """The summary, and the rest."""
    rows, methods = latest(folder / "rows.jsonl"), latest(folder / "methods.jsonl")
    summary = "# ndpool on CUDA\n\n"
    if rehearse:
        summary += "**A rehearsal. No GPU was used, and the times are the CPU's.**\n\n"
    summary += "".join(f"    {line}\n" for stage in stages[:1] for line in stage.log.splitlines())
    summary += f"\nThe run took {seconds:.0f} s.\n\n"
    outcomes = ([stage.name, stage.outcome, f"{stage.seconds:.0f}"] for stage in stages)
    summary += table(["Stage", "Outcome", "Seconds"], outcomes) + _targets(rows)
    summary += _wrong_choices(methods)

    details = _times(list(filter(_is_timed, rows))) + _methods(methods)
    details += "## Contenders left out\n\n"
    for row in rows:
        for name, note in row["notes"].items():
            details += f"- {name} on {row['name']}, {row['layout']}: {note}\n"
    for stage in stages[1:]:
        if stage.log.strip() and not (stage.outcome == "passed" and "build" in stage.name):
            lines = _excerpt(stage.log)
            details += f"\n## Log: {stage.name}\n\n" + "".join(f"    {line}\n" for line in lines)
    return summary, details
