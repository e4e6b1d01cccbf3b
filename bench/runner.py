"""Loads the contenders and goes through the rows."""

import importlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench.contender import Form, Library
from bench.layers import Axis, Layer
from bench.machine import shim_path
from bench.peers import PEERS
from bench.peers.native import Native
from bench.problem import Data, Problem
from bench.results import Row
from bench.timing import measure

# Direct windows take seconds a call on the large-window rows, and scaling concerns ndpool alone.
_SUITE_PEERS = {"windows": {"opencv", "scipy"}, "scaling": set()}


def load_libraries(
    names: list[str], shims: Path, avx2: bool
) -> tuple[dict[str, Library], dict[str, str]]:
    """Those that load, and for each of the others the reason."""
    libraries: dict[str, Library] = {}
    missing = {}
    for name in names:
        path = shim_path(shims, name)
        try:
            if name in PEERS and (module := PEERS[name].module):
                libraries[name] = importlib.import_module(f"bench.peers.{module}").Peer()
            elif path.exists():
                libraries[name] = Native(name, path, avx2)
            else:
                missing[name] = f"{path.name} was not built"
        except (ImportError, OSError, RuntimeError) as error:
            missing[name] = str(error)
    return libraries, missing


def _evictor(floor: Library, model: Layer, threads: int) -> Form:
    """A read of 256 MB on every thread's core, after which the caches hold nothing else."""
    cells = 64 << 20
    whole = Axis(cells, 1, cells, cells, 1, 0, 0)
    layer = replace(model, batch=1, channels=1, axes=(whole,), adaptive=True)
    return next(floor.forms(Problem(layer, Data.make(layer), channels_last=False), threads))


def run_rows(
    work: dict[Layer, list[str]], thread_counts: list[int], loaded: dict[str, Library], passes: int
) -> Iterator[Row]:
    """Measures each layer in its layouts."""
    for layer, layouts in work.items():
        data = Data.make(layer)
        peers = _SUITE_PEERS.get(layer.suite, PEERS)
        libraries = {
            name: lib for name, lib in loaded.items() if name not in PEERS or name in peers
        }
        for layout in layouts:
            problem = Problem(layer, data, channels_last=layout == "cl")
            for threads in thread_counts:
                row = Row(
                    suite=layer.suite,
                    layer=layer.name,
                    description=layer.describe(),
                    layout=layout,
                    threads=threads,
                    sliding=not layer.adaptive and layer.direction == "forward",
                    baseline=layer.baseline,
                )
                # Otherwise a large cache would hold part of the smaller input of each pair.
                cold = layer.suite == "scaling"
                evictor = _evictor(loaded["floor"], layer, threads) if cold else None
                measure(row, problem, libraries, passes, evictor)
                yield row
            del problem  # Free these before making the next: the largest take gigabytes.
        del data
