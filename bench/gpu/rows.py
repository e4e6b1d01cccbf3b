"""The timing's results: a file of JSON lines that only grows, so that a crash loses nothing.

A layer's row is written when it is planned, when it is started and when it is done.
"""

import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def append(path: Path, row: Row) -> None:
    with path.open("a", encoding="utf-8") as file:
        print(json.dumps(row), file=file)


def latest(path: Path) -> list[Row]:
    # A line without its end was cut short.
    rows = map(json.loads, path.read_text(encoding="utf-8").split("\n")[:-1])
    return list({(row["name"], row["layout"]): row for row in rows}.values())


def started(path: Path) -> set[tuple[str, str]]:
    return {(row["name"], row["layout"]) for row in latest(path) if row["is_started"]}
