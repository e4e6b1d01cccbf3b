"""Random calls, with ties, NaN, odd strides and bad arguments, against PyTorch itself."""

import os
import random
import re
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch.nn import functional as theirs

import ndpool.torch
from torch_helpers import as_tuple, assert_same, both_ways, reasons, through

pytestmark = pytest.mark.slow

CALLS = int(120 * float(os.environ.get("NDPOOL_TEST_SCALE", "1")))
SEED = os.environ.get("NDPOOL_TEST_SEED", "0")
FAMILIES = ["max_pool", "avg_pool", "lp_pool", "adaptive_max_pool", "adaptive_avg_pool"]
NAMES = [f"{family}{rank}d" for family in [*FAMILIES, "max_unpool"] for rank in (1, 2, 3)]
DTYPES = [torch.float32] * 8 + [torch.float64, torch.float16, torch.bfloat16] * 2
DTYPES += [torch.uint8, torch.int16, torch.int64, torch.bool, torch.uint32, torch.uint64]
NORMS = [1, 2, 2.0, 3, 1.5]
# Older releases put an infinite norm through the same formula, which gives nonsense.
if theirs.lp_pool1d(torch.tensor([[3.0, 4.0]]), torch.inf, 2) == 4:
    NORMS += [torch.inf, -torch.inf]
ODD_VALUES = [0, -1, 2.0, True, None, "2", (), (2,), (1, 2, 1, 2), np.int64(2), [2, None]]
# For a call that PyTorch accepts, ndpool must have run unless one of these is why not.
EXPECTED_REASONS = (
    "the input is torch.",
    "the input is empty",
    "the result is empty",
    "the input has too few or too many axes",
    "the input is channels-last and has no batch axis",
    "a window holds no input cell",
    "an argument has an unusual type or length",
    "PyTorch takes a mean",
    "PyTorch finds these indices as fast",
    "PyTorch scatters this gradient as fast",
)
# Valid calls on which PyTorch's channels-last kernels give up, and so leave nothing to compare.
THEIR_FAULTS = "numeric_limits<integer_t>|view size is not compatible"


def laid_out(rng, x):
    """The same values in one of the layouts that views produce."""
    kind = rng.choice(
        ["as it is"] * 3 + ["channels last"] * 3 + ["permuted", "sliced", "broadcast"]
    )
    order = list(range(x.ndim))
    if kind == "channels last" and x.ndim > 1:
        order.append(order.pop(rng.choice([0, 1, 1, 1])))
    elif kind == "permuted":
        rng.shuffle(order)
    x = torch.empty_permuted(x.shape, order, dtype=x.dtype).copy_(x)
    axis = rng.randrange(x.ndim)
    if kind == "sliced":
        return x.repeat_interleave(2, axis)[(slice(None),) * axis + (slice(None, None, 2),)]
    return x.narrow(axis, 0, 1).expand(x.shape) if kind == "broadcast" and x.numel() else x


def random_tensor(rng, shape, dtype, specials=()):
    generator = torch.Generator().manual_seed(rng.getrandbits(32))
    x = torch.randint(-3, 4, shape, generator=generator).to(dtype)
    if dtype.is_floating_point:
        for value in specials:
            x[torch.rand(shape, generator=generator) < rng.choice([0, 0, 0.05, 0.6])] = value
    return laid_out(rng, x)


@dataclass
class Call:
    name: str
    x: torch.Tensor
    keywords: dict
    wants_gradient: bool
    seed: int

    def outcome(self, module):
        """The results and the gradient, or the refusal."""
        x = self.x.detach().requires_grad_(self.wants_gradient)
        try:
            results = getattr(module, self.name)(x, **self.keywords)
            values = as_tuple(results)[0]
            if not self.wants_gradient:
                return results, ()
            grad = random_tensor(random.Random(self.seed), values.shape, values.dtype)
            if "3d" in self.name and grad.ndim == 4:
                grad = grad.clone(memory_format=torch.contiguous_format)  # PyTorch takes no other.
            return results, torch.autograd.grad(values, x, grad)
        except (RuntimeError, ValueError, TypeError, IndexError) as refusal:
            return refusal

    def __str__(self):
        return f"{self.name} {self.x.dtype} {self.x.shape} {self.x.stride()} {self.keywords}"


def random_keywords(rng, family, rank):
    def each(*choices):
        if rng.random() < 0.3:
            return rng.choice(choices)
        return rng.choice([tuple, list])(rng.choice(choices) for _ in range(rank))

    def flag():
        return rng.random() < 0.5

    if family.startswith("adaptive"):
        size = 1 if rng.random() < 0.15 else each(1, 2, 3, 5, 11, *[None] * (rank > 1))
        return {"output_size": size} | ({"return_indices": flag()} if "max" in family else {})
    keywords = {"kernel_size": each(1, 2, 2, 3, 3, 5), "stride": rng.choice([None, each(1, 2, 3)])}
    if family != "lp_pool":
        keywords["padding"] = rng.choice([0, each(0, 0, 1, 1, 1, 2)])
    if family != "max_unpool":
        keywords["ceil_mode"] = flag()
    if family == "max_pool":
        keywords |= {"dilation": rng.choice([1, each(1, 2, 3)]), "return_indices": flag()}
    if family == "avg_pool":
        keywords["count_include_pad"] = flag()
        if rank > 1:
            keywords["divisor_override"] = rng.choice([None, None, 3, -2])
    if family == "lp_pool":
        keywords["norm_type"] = rng.choice(NORMS)
        if rank == 1:
            keywords["kernel_size"] = rng.randint(1, 4)
    return keywords


def random_call(rng, name):
    family, rank = name[:-2], int(name[-2])
    leading = rng.choices([0, 1, 2, 3], [1, 12, 36, 1])[0]
    shape = [rng.choice([1, 2, 3, 17][: 3 + axis % 2]) for axis in range(leading)]
    shape += [rng.choice([1, *range(2, (40, 14, 9)[rank - 1])]) for _ in range(rank)]
    if rng.random() < 0.04:
        shape[rng.randrange(len(shape))] = 0
    dtype = rng.choice(DTYPES)
    x = random_tensor(rng, shape, dtype, [torch.nan, -torch.inf])
    if rank == 3 and x.stride(-4 % x.ndim) == 1 and dtype.is_floating_point:
        x = x.nan_to_num(torch.nan, neginf=-9)  # See the test of a window of -inf.
    keywords = random_keywords(rng, family, rank)
    if family == "max_unpool":
        # Distinct indices, as PyTorch's threads race over duplicates. Some are out of range.
        cells = x.shape[-rank:].numel()
        first = rng.choice([0] * 9 + [-1])
        plane = torch.tensor(rng.sample(range(first, cells), cells), dtype=torch.int64)
        keywords["indices"] = laid_out(rng, plane.view(shape[-rank:]).expand(shape))
        if 0 in keywords["indices"].stride()[-rank:]:
            keywords["indices"] = plane.view(shape[-rank:]).expand(shape)
    if rng.random() < 0.1:
        keywords[rng.choice(sorted(keywords.keys() - {"indices", "norm_type"}))] = rng.choice(
            ODD_VALUES[:-2]
        )
    elif rng.random() < 0.05:
        keywords[next(iter(keywords))] = rng.choice(ODD_VALUES[-2:])
    wants_gradient = dtype.is_floating_point and rng.random() < 0.6
    if keywords.get("dilation", 1) != 1 and min(shape[-rank:]) < 3:
        wants_gradient = False  # For an empty window, PyTorch's gradient writes out of bounds.
    return Call(name, x, keywords, wants_gradient, rng.getrandbits(32))


def words(refusal):
    """Without what depends on how an argument was passed, or on which thread was last."""
    return re.sub(r" \(position \d\)|max index: -?\d+", "", str(refusal).splitlines()[0])


def check(call, actual, expected):
    """Returns whether ndpool ran."""
    if isinstance(expected, Exception):
        if not re.search(THEIR_FAULTS, str(expected)):
            assert (type(actual), words(actual)) == (type(expected), words(expected))
        return False
    assert not isinstance(actual, Exception), actual
    assert_same(actual[0], expected[0], exact="max" in call.name)
    assert_same(actual[1], expected[1])
    assert all(reason.startswith(EXPECTED_REASONS) for reason in reasons()), reasons()
    is_mean = "adaptive_avg" in call.name and set(
        as_tuple(expected[0])[0].shape[-int(call.name[-2]) :]
    ) == {1}
    assert ndpool.torch.stats().ran or reasons() or is_mean
    return bool(ndpool.torch.stats().ran)


@both_ways
@pytest.mark.parametrize("name", NAMES[:3])
def test_random_calls_that_save_tap_numbers(name, way):
    test_random_calls(name, f"{way}, numbering")


@both_ways
@pytest.mark.parametrize("name", NAMES)
def test_random_calls(name, way):
    rng = random.Random(f"{SEED} {name} {way}")
    calls = [random_call(rng, name) for _ in range(CALLS)]
    outcomes = [call.outcome(theirs) for call in calls]
    ran = 0
    with through(way) as module:
        for call, expected in zip(calls, outcomes, strict=True):
            ndpool.torch.stats(reset=True)
            try:
                ran += check(call, call.outcome(module), expected)
            except AssertionError as failure:
                raise AssertionError(f"{call}: {failure}") from failure
    assert ran > CALLS / 10
