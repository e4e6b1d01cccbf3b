"""The two ways into ndpool.torch, and a strict comparison with PyTorch."""

import contextlib
from unittest import mock

import pytest
import torch

import ndpool.torch
from ndpool.torch import _routing

TOLERANCES = {torch.float64: 1e-12, torch.float32: 1e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}

both_ways = pytest.mark.parametrize("way", ["functional", "enable"])
# Small tensors, which most tests use, would otherwise never save tap numbers.
every_way = pytest.mark.parametrize(
    "way", ["functional", "enable", "functional, numbering", "enable, numbering"]
)


@contextlib.contextmanager
def through(way):
    """Gives the module to take pooling functions from, with fresh counts."""
    ndpool.torch.stats(reset=True)
    with contextlib.ExitStack() as stack:
        if way.endswith("numbering"):
            stack.enter_context(mock.patch.object(_routing, "LEAST_CELLS_FOR_TAP_NUMBERS", 0))
        if way.startswith("functional"):
            yield ndpool.torch.functional
        else:
            stack.enter_context(ndpool.torch.enable())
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
