"""Random poolings and random ways to cut their input."""

from dataclasses import dataclass

import numpy as np
from hypothesis import assume, settings
from hypothesis import strategies as st

import ndpool
from helpers import DTYPES, FLOATS, assert_close, assert_same


def examples(count):
    return settings(max_examples=count, deadline=None, derandomize=True, database=None)


@dataclass
class Problem:
    x: np.ndarray
    spec: ndpool.Spec

    def check(self, results):
        """`results` are the values, then the indices if there are any."""
        whole = ndpool.pool(self.x, self.spec)
        for actual, expected in zip(results, as_tuple(whole), strict=True):
            if expected.dtype in FLOATS and self.spec.op not in ("max", "min"):
                assert actual.dtype == expected.dtype
                assert_close(actual, expected.astype(np.float64), scale=10)
            else:
                assert_same(actual, expected)


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


@st.composite
def windows(draw, count):
    def each(low, high):
        return draw(st.tuples(*[st.integers(low, high)] * count))

    if draw(st.integers(0, 3)) == 0:
        return {"output_size": each(1, 5)}
    sides = tuple(zip(each(0, 2), each(0, 2), strict=True))
    return {
        "kernel": each(1, 9 if count == 1 else 4),
        "stride": each(1, 4),
        "dilation": each(1, 2),
        "padding": draw(st.sampled_from([sides, sides, 0, "same", "same_lower", "causal"])),
        "rounding": draw(st.sampled_from(["floor", "ceil", "ceil_keep"])),
        "allow_empty_windows": True,
    }


@st.composite
def problems(draw, dtypes=DTYPES):
    rank = draw(st.integers(1, 3))
    shape = draw(st.tuples(*[st.integers(1, (60, 20, 9)[rank - 1])] * rank))
    axes = draw(st.lists(st.integers(0, rank - 1), min_size=1, unique=True))
    dtype = draw(st.sampled_from(dtypes))
    ops = {
        "max": {"return_indices": draw(st.booleans())},
        "min": {"return_indices": draw(st.booleans())},
        "avg": {"count_include_pad": draw(st.booleans())},
        "sum": {},
        "var": {"ddof": draw(st.integers(0, 2))},
        "std": {"ddof": draw(st.integers(0, 2))},
        "lp": {"p": 3.0},
        "blend": {"blend": 0.25},
    }
    op = draw(st.sampled_from(list(ops)[: None if dtype in FLOATS else -1]))
    if op not in ("max", "min", "blend"):
        ops[op]["dtype"] = draw(st.sampled_from([None, None, "float32", "float64"]))
    spec = ndpool.Spec(op, axes=axes, **draw(windows(len(axes))), **ops[op])
    x = np.random.default_rng(draw(st.integers(0, 99))).integers(0, 9, shape).astype(dtype)
    try:
        ndpool.pool(x, spec)
    except (TypeError, ValueError):
        assume(False)
    return Problem(np.asfortranarray(x) if draw(st.booleans()) else x, spec)


def chunkings(length, most=12):
    """Lengths that add up to `length`. Some may be 0."""
    cuts = st.lists(st.integers(0, length), max_size=most)
    return cuts.map(lambda inner: tuple(np.diff([0, *sorted(inner), length]).tolist()))
