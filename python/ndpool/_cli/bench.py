"""Time one layer against the memory floor and whichever peers are installed."""

import argparse
import json
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import Spec, __version__, _core, get_num_threads, pool, set_num_threads
from .._porting import shape_text
from .layer_options import add_layer_options, read_layer
from .messages import CommandError, printable, reason
from .peers import PEERS

_DTYPES = ("float32", "float64", "float16", "bfloat16", "uint8", "int8")
# Contenders take turns, so that a busy moment of the machine costs each the same.
_PASSES = 5
# A sample is a batch of calls long enough for the clock not to show.
_SAMPLE_SECONDS = 200e-6
# Lets the last contender's threads stop spinning.
_PAUSE_SECONDS = 0.02


def _peer_names(text: str) -> list[str]:
    names = [] if text == "none" else text.lower().split(",")
    if unknown := [name for name in names if name not in PEERS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join(PEERS)} or none")
    return names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_layer_options(parser, "the input's, as in 8,64,112,112", has_input_dtype=True)
    add = parser.add_argument
    add(
        "--dtype",
        dest="input_dtype",
        choices=_DTYPES,
        default="float32",
        help="the input's type (default: float32)",
    )
    add("--channels-last", action="store_true", help="store axis 1 innermost")
    add("--threads", type=int, metavar="N", help="for every contender (default: ndpool's count)")
    add("--seconds", type=float, default=0.5, help="the time spent on each (default: 0.5)")
    add("--peers", type=_peer_names, default=list(PEERS), help=f"of {', '.join(PEERS)}; or none")
    add("--json", action="store_true", help="print one JSON object")


def execute(arguments: argparse.Namespace) -> None:
    layer = read_layer(arguments)
    spec = layer if isinstance(layer, Spec) else _core.spec_of_layer(layer)
    if not 0 < arguments.seconds < math.inf:
        raise CommandError(f"--seconds is {arguments.seconds}; give a time above 0")
    if arguments.threads is not None:
        set_num_threads(arguments.threads)
    threads = get_num_threads()
    x = _random_input(arguments, spec)
    result = pool(x, spec)
    results = result if spec.return_indices else (result,)

    rows = {
        "floor": {"form": "reads the input and writes the output, once"},
        "ndpool": {"version": __version__, "form": spec.describe(x)},
    }
    calls = {"floor": _floor_calls(x, results, threads)}
    calls["ndpool"] = [partial(pool, x, spec)]
    skipped = {}
    for name in arguments.peers:
        if missing := PEERS[name].missing():
            skipped[name] = f"{missing[0]} is not installed"
            continue
        try:
            peer = PEERS[name].prepare(spec, x, threads)
            _check(peer.values(peer.call()), results[0])
        except Exception as error:  # Each library has its own kinds, and the rest can still run.
            skipped[name] = reason(error)
        else:
            rows[name], calls[name] = {"version": peer.version, "form": peer.form}, [peer.call]

    times = _least_times(calls, arguments.seconds)
    report = {
        "input_shape": x.shape,
        "output_shape": results[0].shape,
        "dtype": x.dtype.name,
        "threads": threads,
        "timings": {name: {"microseconds": times[name] * 1e6, **rows[name]} for name in rows},
        "skipped": skipped,
    }
    print(json.dumps(report) if arguments.json else "\n".join(_table(report)))


def _random_input(arguments: argparse.Namespace, spec: Spec) -> NDArray[Any]:
    shape = arguments.shape
    if not shape or not all(isinstance(length, int) and length > 0 for length in shape):
        raise CommandError("timing needs the input's lengths; add, for example, --shape 8,64,56,56")
    spec.output_shape(shape)  # Refuses before anything is allocated.
    if arguments.channels_last and len(shape) < 3:
        raise CommandError("--channels-last needs a batch, channels and a pooled axis in --shape")
    if arguments.input_dtype == "bfloat16":
        try:
            import ml_dtypes  # noqa: F401  (It teaches NumPy the name.)
        except ImportError as error:
            raise CommandError("bfloat16 needs a module: pip install ml_dtypes") from error
    stored = (shape[0], *shape[2:], shape[1]) if arguments.channels_last else shape
    x = np.random.default_rng(0).random(stored, np.float32)
    x *= 100
    x = x.astype(arguments.input_dtype, copy=False)
    return np.moveaxis(x, -1, 1) if arguments.channels_last else x


def _floor_calls(
    x: NDArray[Any], results: tuple[NDArray[Any], ...], threads: int
) -> list[Callable[[], Any]]:
    """On small arrays one thread beats several, so both compete."""
    source = x.ravel("K").view(np.uint8)
    destination = np.zeros(sum(result.nbytes for result in results), np.uint8)
    return [partial(_core.move_bytes, source, destination, count) for count in {1, threads}]


def _check(theirs: NDArray[Any], ours: NDArray[Any]) -> None:
    """A wrong result is not worth timing. Integer averages may round another way."""
    tolerance = {"float64": 1e-9, "float32": 1e-3}.get(ours.dtype.name, 2e-2)
    step = 1 if ours.dtype.kind in "iu" else 0
    expected = ours.astype(np.float64)
    has_cells = np.isfinite(expected)
    if theirs.shape != ours.shape or not np.allclose(
        theirs[has_cells].astype(np.float64), expected[has_cells], rtol=tolerance, atol=step
    ):
        raise ValueError("its result differs from ndpool's")


def _least_times(calls: dict[str, list[Callable[[], Any]]], seconds: float) -> dict[str, float]:
    least = dict.fromkeys(calls, math.inf)
    for _ in range(_PASSES):
        for name, forms in calls.items():
            time.sleep(_PAUSE_SECONDS)
            turn = seconds / _PASSES / len(forms)
            least[name] = min(least[name], *(_least_time(call, turn) for call in forms))
    return least


def _least_time(call: Callable[[], Any], seconds: float) -> float:
    deadline, least, count = time.perf_counter() + seconds, math.inf, 1
    while True:
        start = time.perf_counter()
        for _ in range(count):
            call()
        end = time.perf_counter()
        least = min(least, max(end - start, 1e-9) / count)
        if end > deadline:
            return least
        count = math.ceil(_SAMPLE_SECONDS / least)


def _table(report: dict[str, Any]) -> Iterator[str]:
    shapes = f"{shape_text(report['input_shape'])} -> {shape_text(report['output_shape'])}"
    threads = f"{report['threads']} thread{'s' if report['threads'] > 1 else ''}"
    yield f"{report['dtype']} {shapes}, {threads}"
    yield ""
    timings = report["timings"]
    labels = {name: f"{name} {row.get('version', '')}" for name, row in timings.items()}
    width = max(map(len, [*labels.values(), *report["skipped"]]))
    yield f"{'':<{width}}  {'microseconds':>12}  {'/ floor':>8}  {'/ ndpool':>8}"
    floor, ours = (timings[name]["microseconds"] for name in ("floor", "ndpool"))
    for name, row in timings.items():
        taken = row["microseconds"]
        figures = f"{taken:12.1f}  {taken / floor:8.2f}  {taken / ours:8.2f}"
        yield f"{labels[name]:<{width}}  {figures}  {row['form']}"
    for name, cause in report["skipped"].items():
        yield f"{name:<{width}}  skipped: {printable(cause)}"
