"""Checks the Python package on real PyTorch and CuPy arrays."""

import importlib
import importlib.util
import itertools
import math
import sys
import traceback
from collections.abc import Iterator
from typing import Any

import torch

import ndpool

SMALL = ndpool.Spec("max", kernel=3, stride=2, padding=1, return_indices=True)
# It needs a workspace.
LARGE = ndpool.Spec("avg", kernel=7, stride=1, padding=6, dilation=2)
cuda: Any = torch.cuda


def sample(device: str) -> torch.Tensor:
    """Whole numbers, so that there are ties and every sum is exact."""
    return torch.randint(-9, 10, (4, 32, 40, 40), device=device).float()


def expect_cpu_result(result: torch.Tensor, x: torch.Tensor) -> None:
    torch.testing.assert_close(result.cpu(), ndpool.pool(x.cpu(), LARGE), rtol=1e-6, atol=0)


def results_equal_the_cpus(device: str) -> None:
    def everything(x: torch.Tensor) -> list[torch.Tensor]:
        values, indices = ndpool.pool(x, SMALL)
        unpooled = ndpool.max_unpool(values, indices, tuple(x.shape[2:]))
        return [values, indices, unpooled, ndpool.pool_backward(x, values, SMALL)]

    for dtype in (torch.float32, torch.float64, torch.float16, torch.bfloat16):
        x = sample(device).to(dtype)
        for view in (x, x.to(memory_format=torch.channels_last), x[:, 1::2, 1:].transpose(2, 3)):
            for result, expected in zip(everything(view), everything(view.cpu()), strict=True):
                assert result.device == x.device
                assert torch.equal(result.cpu(), expected)


def keywords_equal_the_cpus(device: str) -> None:
    def everything(x: torch.Tensor) -> Iterator[torch.Tensor]:
        where, weights = x[0, 0] != 1, x[0, 1, :, :1].abs().nan_to_num()
        for op, kernel, mode in itertools.product(("max", "avg", "std"), (3, 11), (None, "wrap")):
            spec = ndpool.Spec(op, kernel, 1, 1, missing=math.nan, min_count=7, pad_mode=mode)
            for masks in ({}, {"where": where, "weights": weights if op == "avg" else None}):
                pooled = ndpool.pool(x, spec, **masks)
                yield pooled
                yield ndpool.pool_backward(x, torch.ones_like(pooled), spec, **masks)
        yield ndpool.var_pool(x.nan_to_num().long(), 3, dtype="float32")

    x = sample(device)
    x[x == 0] = math.nan
    for result, expected in zip(everything(x), everything(x.cpu()), strict=True):
        assert result.device == x.device
        torch.testing.assert_close(result.cpu(), expected, equal_nan=True)


def gradients_repeat_bit_for_bit(device: str) -> None:
    x, grad = sample(device), torch.randn(4, 32, 20, 20, device=device)
    for spec in (SMALL, ndpool.Spec("std", 3, 2, 1, missing=0, pad_mode="reflect")):
        first = ndpool.pool_backward(x, grad, spec)
        assert all(torch.equal(first, ndpool.pool_backward(x, grad, spec)) for _ in range(20))


def work_follows_the_current_stream(device: str) -> None:
    values, x = sample(device), torch.zeros(4, 32, 40, 40, device=device)
    ndpool.pool(x, LARGE)
    cuda.synchronize()
    with cuda.stream(cuda.Stream()):
        cuda._sleep(200_000_000)  # On any other stream the pooling would see zeros.
        result = ndpool.pool(x.copy_(values), LARGE)
    cuda.synchronize()
    expect_cpu_result(result, values)


def a_graph_captures_it(device: str) -> None:
    x = sample(device)
    ndpool.pool(x, LARGE)
    graph = cuda.CUDAGraph()
    with cuda.graph(graph):
        result = ndpool.pool(x, LARGE)
    x.copy_(sample(device))
    graph.replay()
    expect_cpu_result(result, x)


def mixed_devices_are_refused(device: str) -> None:
    x = sample(device)
    try:
        ndpool.pool(x, LARGE, out=x.cpu())
    except ValueError as error:
        assert "one device" in str(error)
    else:
        raise AssertionError("an output on the CPU was accepted")


def cupy_arrays_work(device: str) -> None:
    cupy = importlib.import_module("cupy")
    x = sample(device)
    cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        array = cupy.from_dlpack(x).transpose(0, 1, 3, 2)[:, ::-1]
        result: Any = ndpool.pool(array, LARGE)
        mixed = ndpool.pool(x, LARGE, out=cupy.empty(tuple(x.shape), "float32"))
        stream.synchronize()
        assert isinstance(result, cupy.ndarray)
        expect_cpu_result(torch.from_numpy(result.get()), x.transpose(2, 3).flip(1))
        expect_cpu_result(torch.from_numpy(cupy.asnumpy(mixed)), x)


def main(device: str) -> None:
    assert ndpool.build_info()["cuda"]
    checks = [results_equal_the_cpus, keywords_equal_the_cpus, gradients_repeat_bit_for_bit]
    if device == "cuda":
        checks += [work_follows_the_current_stream, a_graph_captures_it, mixed_devices_are_refused]
        checks += [cupy_arrays_work] * bool(importlib.util.find_spec("cupy"))
    failed = 0
    for check in checks:
        outcome = "passed"
        try:
            check(device)
        except Exception:  # The others may still pass.
            outcome = f"FAILED\n{traceback.format_exc()}"
            failed += 1
        print(f"{check.__name__.replace('_', ' ')}: {outcome}", flush=True)
    if failed:
        sys.exit(f"{failed} of {len(checks)} checks failed.")


if __name__ == "__main__":
    main(sys.argv[1])
