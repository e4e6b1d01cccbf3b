"""Times each layer, after checking every contender's result against PyTorch's."""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

import ndpool
from bench.gpu import cudnn, rows
from bench.gpu.case import Case, Tensors
from bench.gpu.layers import TARGET_SUITES, chosen, is_small
from bench.layers import Layer

Call = Callable[[], Tensors]
_TOLERANCES = {torch.float32: 1e-5, torch.float16: 1e-2, torch.bfloat16: 2e-2}


def seconds_of(call: Callable[[], object], device: str) -> float:
    """The median of five rounds, each of as many queued calls as fill about 3 ms."""

    def round_of(calls: int) -> float:
        if device == "cpu":
            started = time.perf_counter()
            for _ in range(calls):
                call()
            return (time.perf_counter() - started) / calls
        event: Any = torch.cuda.Event
        start, end = event(enable_timing=True), event(enable_timing=True)
        call()  # The device is then busy while the first timed call is made.
        start.record()
        for _ in range(calls):
            call()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1000 / calls

    once = round_of(1)
    if once > 0.01:  # A peer this slow would use up the time, and is no one's rival.
        return once
    return statistics.median(round_of(max(1, min(30, int(3e-3 / once)))) for _ in range(5))


def spec_of(case: Case) -> ndpool.Spec:
    layer = case.layer
    options: dict[str, Any] = {"output_size": case.each("output", 1)}
    if not layer.adaptive:
        options = {"kernel": case.kernel, "stride": case.stride, "padding": case.padding}
        options |= {"dilation": case.dilation, "ceil_mode": layer.ceil_mode}
    if not layer.count_include_pad:
        options["count_include_pad"] = False
    if layer.direction == "indices":
        options["return_indices"] = True
    op: Any = layer.reduction
    return ndpool.Spec(op, **options)


def ours(case: Case) -> Call:
    spec, (x, *saved) = spec_of(case), case.operands
    if saved:
        indices = saved[1] if len(saved) > 1 else None
        return lambda: (ndpool.pool_backward(x, saved[0], spec, indices=indices),)
    if case.layer.direction == "indices":
        return lambda: tuple(ndpool.pool(x, spec))
    return lambda: (ndpool.pool(x, spec),)


def check(results: Tensors, expected: Tensors, is_exact: bool) -> None:
    for result, wanted in zip(results, expected, strict=True):
        tolerance = 0 if is_exact else _TOLERANCES[wanted.dtype]
        if result.shape != wanted.shape or not torch.allclose(result, wanted, tolerance, tolerance):
            raise RuntimeError("its result differs from PyTorch's")


def _plain(operand: torch.Tensor) -> torch.Tensor:
    return (operand.float() if operand.is_floating_point() else operand).contiguous()


def measure(case: Case, device: str) -> dict[str, Any]:
    layer = case.layer
    eager = partial(case.eager(), *case.operands)
    # Some releases of PyTorch get a padded average's gradient wrong in channels-last order.
    # In half precision some of its gradients round after each term.
    trusted = case.eager()(*map(_plain, case.operands))
    expected = tuple(like.copy_(values) for like, values in zip(eager(), trusted, strict=True))
    contenders: dict[str, Callable[[], Call]] = {
        "ndpool": lambda: ours(case),
        "eager": lambda: eager,
        "torch.compile": lambda: partial(case.compiled(), *case.operands),
        "cuDNN": lambda: cudnn.prepare(case, expected),
    }
    seconds, notes = {}, {}
    for name, prepare in contenders.items():
        try:
            call = prepare()
            check(call(), expected, layer.reduction == "max" and layer.direction != "backward")
            seconds[name] = seconds_of(call, device)
        except Exception as error:  # One contender's failure must not cost the other figures.
            notes[name] = (str(error).strip() or type(error).__name__).splitlines()[0][:120]
            print(f"  {name}: {notes[name]}", flush=True)  # After a fault, no row is written.

    # A gradient does not need the input's values.
    needed = (*case.operands[layer.direction == "backward" :], *expected)
    size = sum(tensor.nbytes for tensor in needed)
    source = torch.randn(size // 8, device=device)
    seconds["copy"] = seconds_of(partial(torch.empty_like(source).copy_, source), device)
    return {"bytes": size, "seconds": seconds, "notes": notes}


def _planned(layer: Layer, channels_last: bool) -> rows.Row:
    return {
        "name": layer.name,
        "suite": layer.suite,
        "layout": "cl" if channels_last else "cf",
        "is_started": False,
        "seconds": {},
        "notes": {"everything": "the time ran out; raise --minutes"},
    }


def main(device: str, pattern: str, file: str, seconds: str) -> None:
    """Goes on after the rows that an earlier process started."""
    deadline, path = time.monotonic() + float(seconds), Path(file)
    started = rows.started(path)
    cases = [(_planned(*case), case) for case in chosen(pattern)]
    if not cases:
        sys.exit(f"No layer matches {pattern!r}.")
    cases = [(row, case) for row, case in cases if (row["name"], row["layout"]) not in started]
    for row, _ in cases:
        rows.append(path, row)

    wrong = []
    for done, (row, (layer, channels_last)) in enumerate(cases):
        if time.monotonic() > deadline:
            print(f"The time ran out with {len(cases) - done} rows left; raise --minutes.")
            wrong += ["The targets need all of the main layers."] * (layer.suite in TARGET_SUITES)
            break
        print(layer.name, row["layout"], flush=True)
        row |= {"is_started": True, "notes": {"everything": "its process ended; see the log"}}
        rows.append(path, row)
        case = Case(layer, channels_last, device)
        row |= measure(case, device) | {"what": case.layer.describe(), "is_small": is_small(layer)}
        rows.append(path, row)
        if "ndpool" in row["notes"]:
            wrong.append(f"{layer.name}: {row['notes']['ndpool']}")
    if wrong:
        sys.exit("\n".join(wrong))


if __name__ == "__main__":
    main(*sys.argv[1:])
