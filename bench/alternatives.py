"""Where the planner's cost model chose a slower kernel than it could have."""

import statistics

from bench.results import Row

# Less than this is within the noise of a shared machine.
WORTH_LISTING = 1.1


def _loss(row: Row) -> float:
    """The chosen plan's time over that of the fastest plan."""
    chosen, other = row.time("ndpool"), row.time("alternatives")
    return max(chosen / other, 1.0) if chosen and other else 1.0


def summary(rows: list[Row]) -> str:
    mean = statistics.geometric_mean(map(_loss, rows))
    lines = [f"The chosen plans take {mean:.2f}x the time of the fastest, as a geometric mean."]
    for row in sorted(rows, key=_loss, reverse=True):
        if _loss(row) >= WORTH_LISTING:
            lines += [
                f"{_loss(row):5.2f}x {row.layer}, {row.layout}, {row.threads} thread(s)",
                f"       chosen:  {row.timings['ndpool'].form}",
                f"       fastest: {row.timings['alternatives'].form}",
            ]
    return "\n".join(lines)
