"""Results as text: a progress line for each row, the summary and the whole Markdown report."""

from bench.layers import LAYOUTS, SUITES
from bench.peers import PEERS
from bench.results import Results, Row
from bench.summary import Column, Figure, columns, figures

_LEGEND = """\
A speed-up is the fastest peer's time on a layer ÷ ndpool's, and a figure over several layers is
their geometric mean. The core peers are PyTorch, ONNX Runtime, oneDNN and XNNPACK. CF is
channels-first and CL channels-last. ndpool, the floor, oneDNN and XNNPACK are called from C++; the
other peers' times include a call from Python, whose cost the tiny calls show."""


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".") if value else "0"


def _title(library: str) -> str:
    return PEERS[library].title if library in PEERS else library


def column_title(column: Column) -> str:
    layout, threads = column
    return f"{layout.upper()}, {threads} thread{'s' * (threads > 1)}"


def _table(header: list[str], body: list[list[str]]) -> str:
    """Padded, so that it reads in a terminal too."""
    lines = [[text.replace("|", "\\|") for text in line] for line in (header, *body)]
    widths = [max(3, *map(len, texts)) for texts in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def progress_line(row: Row, verbose: bool) -> str:
    parts = [f"{row.layer:28} {row.layout} x{row.threads} {_number(row.time('ndpool')):>6} µs"]
    if row.earlier_microseconds:
        parts.append(f"{'(was ' + _number(row.earlier_microseconds) + ')':12}")
    if over_floor := row.over_floor():
        parts.append(f"{over_floor:5.2f}x floor")
    if (speedup := row.speedup()) and (peer := row.fastest_peer()):
        parts.append(f"{speedup:6.2f}x over {_title(peer):12}")
    if verbose and "ndpool" in row.timings:
        parts.append(row.timings["ndpool"].form)
    parts += [f"\n    {_title(name)} FAILED: {fault}" for name, fault in row.faults.items()]
    return " ".join(parts).rstrip()


def caveats(results: Results) -> list[str]:
    """What a reader must know before trusting the figures."""
    notes = []
    if results.peers_from:
        notes.append(f"NOT FROM ONE RUN: the peers' times are copied from {results.peers_from}.")
    if results.avx2:
        notes.append("Capped to AVX2, except ONNX Runtime, XNNPACK and SciPy, which have no cap.")
    notes += [f"Without {_title(name)}: {why}." for name, why in results.missing.items()]
    if results.other_load > 0.15:
        notes.append(
            f"BUSY MACHINE: other processes kept {results.other_load:.1f} cores busy, "
            "which can upset the times, above all on several threads."
        )
    if "," in results.machine["OpenMP runtimes"]:
        notes.append("Several OpenMP runtimes were loaded, and may have slowed one another.")
    if failed := sum("ndpool" in row.faults for row in results.rows):
        notes.append(f"ndpool FAILED on {failed} rows, which the figures leave out.")
    return notes


def _figure_cell(figure: Figure, column: Column) -> str:
    cell = figure.cell(column)
    if cell is None:
        return ""
    missed = figure.target and not figure.target.is_met(cell.value, column[0])
    return _number(cell.value) + " MISS" * bool(missed) + f" ({cell.note})" * bool(cell.note)


def summary(results: Results) -> str:
    shown = columns(results)
    body = [
        [figure.title, *cells, str(figure.target or "")]
        for figure in figures(results)
        if any(cells := [_figure_cell(figure, column) for column in shown])
    ]
    table = _table(["", *map(column_title, shown), "Target"], body)
    return "\n\n".join([*(f"**{note}**" for note in caveats(results)), table])


def _rows_table(rows: list[Row]) -> str:
    libraries = [n for n in ("ndpool", "floor", *PEERS) if any(n in row.timings for row in rows)]

    def time(row: Row, library: str) -> str:
        if library not in row.timings:
            return "failed" * (library in row.faults)
        text = _number(row.time(library))
        if not row.timings[library].counted:
            return f"({text})"
        return f"**{text}**" if library == row.fastest_peer() else text

    body = [
        [
            *(row.layer, row.description, str(row.threads)),
            *(_number(row.speedup()), _number(row.over_floor())),
            *(time(row, library) for library in libraries),
        ]
        for row in rows
    ]
    header = ["Layer", "Problem", "Threads", "Speed-up", "÷ floor", *map(_title, libraries)]
    return _table(header, body)


def markdown(results: Results) -> str:
    facts = {
        "command": f"`{results.command}`",
        "duration": f"{results.seconds:.0f} s",
        **results.machine,
        **{_title(name): version for name, version in results.versions.items()},
    }
    parts = [
        "# ndpool benchmark",
        summary(results),
        _LEGEND,
        "## Machine and versions",
        _table(["", ""], [list(fact) for fact in facts.items()]),
        "## Every row",
        "Times are in µs and the fastest peer is in bold. A time in brackets does not count: "
        "oneDNN saves a byte per output in place of indices. A blank means that the peer did not "
        "take part.",
    ]
    for suite, title in SUITES.items():
        for layout, layout_name in LAYOUTS.items():
            if rows := [r for r in results.rows if (r.suite, r.layout) == (suite, layout)]:
                parts += [f"### {title}, {layout_name}", _rows_table(rows)]
    faults = [
        [row.layer, column_title((row.layout, row.threads)), _title(name), fault]
        for row in results.rows
        for name, fault in row.faults.items()
    ]
    if faults:
        parts += ["## Wrong results and errors", _table(["Layer", "", "Library", "Fault"], faults)]
    return "\n\n".join(parts) + "\n"
