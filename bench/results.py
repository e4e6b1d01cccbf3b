"""What a run measured, and its JSON form."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.peers import PEERS


@dataclass
class Timing:
    """A library's best form on one row."""

    microseconds: float
    form: str  # for ndpool, Plan::describe()
    counted: bool = True


@dataclass
class Row:
    suite: str
    layer: str
    description: str
    layout: str
    threads: int
    sliding: bool  # a max or average over sliding windows, without indices
    baseline: str | None
    workspace_bytes: int = 0
    earlier_microseconds: float | None = None  # ndpool's, in the run that the peers came from
    timings: dict[str, Timing] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # wrong results and errors, by library

    @property
    def key(self) -> tuple[str, str, str, int]:
        return self.layer, self.description, self.layout, self.threads

    def time(self, library: str) -> float | None:
        return self.timings[library].microseconds if library in self.timings else None

    def borrow_peers(self, earlier: "Row") -> None:
        self.timings |= {name: t for name, t in earlier.timings.items() if name in PEERS}
        self.earlier_microseconds = earlier.time("ndpool")

    def fastest_peer(self, core_only: bool = False) -> str | None:
        rivals = [
            name
            for name, timing in self.timings.items()
            if name in PEERS and timing.counted and (PEERS[name].core or not core_only)
        ]
        return min(rivals, key=lambda name: self.timings[name].microseconds, default=None)

    def speedup(self, core_only: bool = False) -> float | None:
        """The fastest peer's time over ndpool's."""
        peer = self.fastest_peer(core_only)
        return ratio(self.time(peer) if peer else None, self.time("ndpool"))

    def over_floor(self) -> float | None:
        return ratio(self.time("ndpool"), self.time("floor"))


def ratio(a: float | None, b: float | None) -> float | None:
    return a / b if a and b else None


@dataclass
class Results:
    command: str
    machine: dict[str, str]
    versions: dict[str, str]
    missing: dict[str, str]  # the peers that took no part, and why
    avx2: bool
    peers_from: str | None = None  # the earlier results that the peers' times were copied from
    seconds: float = 0
    other_load: float = 0  # the mean number of cores that other processes kept busy
    rows: list[Row] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"

    @classmethod
    def load(cls, path: Path) -> "Results":
        saved = json.loads(path.read_text(encoding="utf-8"))
        for row in saved["rows"]:
            row["timings"] = {name: Timing(**timing) for name, timing in row["timings"].items()}
        return cls(**saved | {"rows": [Row(**row) for row in saved["rows"]]})
