"""PyTorch's own samples and error cases for its pooling functions."""

import warnings

import pytest
import torch
from torch.nn import functional as theirs

import ndpool.torch
from torch_helpers import as_tuple, assert_same, both_ways, through

pytestmark = pytest.mark.slow

FAMILIES = ["max_pool", "avg_pool", "adaptive_max_pool", "adaptive_avg_pool", "max_unpool"]
NAMES = [f"{family}{rank}d" for family in FAMILIES for rank in (1, 2, 3)]


@pytest.fixture(scope="module")
def op_infos():
    """Importing them takes seconds, and would freeze PyTorch's flags for later tests."""
    with warnings.catch_warnings(), torch.backends.__allow_nonbracketed_mutation():
        warnings.simplefilter("ignore")
        from torch.testing._internal.common_methods_invocations import op_db
    return lambda name: [info for info in op_db if info.name == f"nn.functional.{name}"]


def outcome(module, name, sample):
    results = getattr(module, name)(sample.input, *sample.args, **sample.kwargs)
    values = as_tuple(results)[0]
    if not values.requires_grad:
        return results, ()
    grad = torch.linspace(-1, 1, values.numel(), dtype=values.dtype).view(values.shape)
    return results, torch.autograd.grad(values, sample.input, grad)


@both_ways
@pytest.mark.parametrize("name", NAMES)
def test_samples(op_infos, name, way):
    torch.manual_seed(0)
    samples = [
        sample
        for info in op_infos(name)
        for dtype, tracked in [
            (torch.float32, True),
            (torch.float64, False),
            (torch.bfloat16, False),
        ]
        if info.supports_dtype(dtype, "cpu")
        for sample in info.sample_inputs("cpu", dtype, requires_grad=tracked)
    ]
    outcomes = [outcome(theirs, name, sample) for sample in samples]
    with through(way) as module:
        for sample, (results, gradient) in zip(samples, outcomes, strict=True):
            ours = outcome(module, name, sample)
            assert_same(ours[0], results, exact="max" in name)
            assert_same(ours[1], gradient)
    assert sum(ndpool.torch.stats().ran.values()) >= len(samples) / 2 > 0


@both_ways
@pytest.mark.parametrize("name", [name for name in NAMES if "unpool" not in name])
def test_error_cases(op_infos, name, way):
    cases = [case for info in op_infos(name) for case in info.error_inputs("cpu")]
    assert cases
    with through(way) as module:
        for case in cases:
            sample = case.sample_input
            with pytest.raises(case.error_type, match=case.error_regex):
                getattr(module, name)(sample.input, *sample.args, **sample.kwargs)
