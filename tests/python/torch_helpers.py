"""The two ways into ndpool.torch, and a strict comparison with PyTorch."""

import contextlib

import pytest
import torch

import ndpool.torch

TOLERANCES = {torch.float64: 1e-12, torch.float32: 1e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}

both_ways = pytest.mark.parametrize("way", ["functional", "enable"])


@contextlib.contextmanager
def through(way):
    """Gives the module to take pooling functions from, with fresh counts."""
    ndpool.torch.stats(reset=True)
    if way == "functional":
        yield ndpool.torch.functional
    else:
        with ndpool.torch.enable():
            yield torch.nn.functional


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def assert_same(actual, expected, *, exact=False):
    """Types, shapes, values and memory formats."""
    assert isinstance(actual, tuple) == isinstance(expected, tuple)
    for ours, theirs in zip(as_tuple(actual), as_tuple(expected), strict=True):
        tolerance = 0 if exact else TOLERANCES.get(theirs.dtype, 0)
        torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance, equal_nan=True)
        assert ours.requires_grad == theirs.requires_grad
        assert ours.numel() == 0 or ours.stride() == theirs.stride()


def reasons():
    return {reason for _, reason in ndpool.torch.stats().fell_back}


def saved_by(forward):
    """The type and shape of each tensor with any elements that autograd saves during the call."""
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        forward()
    return [(each.dtype, tuple(each.shape)) for each in saved if each.numel()]
