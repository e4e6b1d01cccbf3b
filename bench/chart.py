"""The chart: ndpool's speed-up over the fastest peer on every layer."""

import textwrap
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.layers import SUITES
from bench.report import caveats, column_title
from bench.results import Results, Row
from bench.summary import Column, columns

_PANELS = [["layers"], ["added"], ["backward", "indices", "bfloat16", "uint8"]]
_COLOURS = {"cf": "#0072b2", "cl": "#d55e00"}
_SHIFTS = {"cf": -0.17, "cl": 0.17}


def _style(column: Column) -> dict[str, Any]:
    layout, threads = column
    return {
        "color": _COLOURS[layout],
        "markerfacecolor": _COLOURS[layout] if threads == 1 else "none",
        "marker": "o" if layout == "cf" else "s",
        "markersize": 5,
        "linestyle": "",
    }


def _draw_panel(axes: Any, rows: list[Row], limits: tuple[float, float]) -> None:
    names = list(dict.fromkeys(row.layer for row in rows))
    for row in rows:
        height = names.index(row.layer) + _SHIFTS[row.layout]
        axes.plot(row.speedup(), height, **_style((row.layout, row.threads)))
    for stripe in range(0, len(names), 2):
        axes.axhspan(stripe - 0.5, stripe + 0.5, color="0.95", zorder=0)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(lambda x, _: f"{x:g}x" if x >= 1 else f"1/{1 / x:g}")
    axes.set(
        xlim=limits, ylim=(len(names) - 0.5, -0.5), xlabel="right of the line: ndpool is faster"
    )
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.set_title(", ".join(dict.fromkeys(SUITES[row.suite] for row in rows)), fontsize=11)
    axes.grid(axis="x", color="0.82")


def draw(results: Results, path: Path) -> bool:
    """False, with nothing written, if no row has both ndpool and a peer."""
    panels = [[r for r in results.rows if r.suite in suites and r.speedup()] for suites in _PANELS]
    panels = [rows for rows in panels if rows]
    if not panels:
        return False
    speedups = [1, *(row.speedup() or 1 for rows in panels for row in rows)]
    limits = min(speedups) / 1.3, max(speedups) * 1.3
    layers = max(len({row.layer for row in rows}) for rows in panels)
    size = max(8, 5.2 * len(panels)), 2.4 + 0.21 * layers
    figure = Figure(figsize=size, layout="constrained")
    for axes, rows in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        _draw_panel(axes, rows, limits)
    heading = (
        f"ndpool's speed-up over the fastest peer on each layer ({results.machine['processor']})"
    )
    lines = [textwrap.fill(line, int(size[0] * 10)) for line in (heading, *caveats(results))]
    figure.suptitle("\n".join(lines), parse_math=False)
    keys = [Line2D([], [], label=column_title(c), **_style(c)) for c in columns(results)]
    figure.legend(
        handles=keys,
        title="CF: channels-first    CL: channels-last",
        loc="outside lower center",
        ncols=len(keys),
        frameon=False,
    )
    figure.savefig(path, dpi=110)
    return True
