"""`ndpool.ndimage` against SciPy: its own tests, random problems, and each listed difference."""

import inspect
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage

from helpers import INTEGERS, assert_close, assert_same, run_python
from ndpool import ndimage

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
GRID_MODES = ["grid-mirror", "grid-constant", "grid-wrap"]
TYPES = [*INTEGERS, np.dtype("f4"), np.dtype("f8"), np.dtype(">f4"), np.dtype(bool)]
IMAGE = np.arange(20.0).reshape(4, 5) * 7 % 11
CROSS = [[0, 1, 0], [1, 1, 1], [0, 1, 0]]


@pytest.mark.slow
def test_scipys_own_tests(tmp_path):
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    finished = run_python(
        *("-m", "pytest", "-q", "-p", "scipy_plugin", "-p", "no:cacheprovider"),
        *("-c", os.devnull),  # This project's settings would refuse SciPy's markers.
        *("--pyargs", "scipy.ndimage.tests.test_filters"),
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
    )
    assert finished.returncode == 0, finished.stdout[-5000:]
    counts = {word: int(n) for n, word in re.findall(r"(\d+) (passed|poolings)", finished.stdout)}
    assert counts["passed"] > 500
    assert counts["poolings"] > 500


@pytest.mark.parametrize("name", ndimage.__all__)
def test_the_signature_is_scipys(name):
    def parameters(module):
        signature = inspect.signature(getattr(module, name))
        return [(each.name, each.kind, each.default) for each in signature.parameters.values()]

    assert parameters(ndimage) == parameters(scipy.ndimage)


def random_call(rng, name):
    """The input and the other arguments."""
    shape = rng.integers(4, 10, rng.integers(1, 4))
    dtype = TYPES[rng.integers(len(TYPES))]
    x = rng.integers(0, 2 if dtype.kind == "b" else 100, shape).astype(dtype)
    x = [x, x.T, x[::-1]][rng.integers(3)]
    count = 1 if name.endswith("1d") else rng.integers(1, x.ndim + 1)
    axes = rng.permutation(x.ndim)[:count].tolist()
    sizes = rng.integers(1, 8, count).tolist()
    origins = [int(rng.integers(-(size // 2), (size + 1) // 2)) for size in sizes]
    modes = rng.choice(MODES + GRID_MODES, count).tolist()
    cval = float(rng.integers(2) if dtype.kind == "b" else rng.choice([0, 50, 50.75, 120]))
    keywords = {"cval": cval, "output": [None, None, np.float32, "float64"][rng.integers(4)]}
    if name.endswith("1d"):
        line = {"size": sizes[0], "axis": axes[0] - x.ndim, "origin": origins[0], "mode": modes[0]}
        return x, keywords | line
    keywords |= {"size": sizes, "axes": axes, "origin": origins, "mode": modes}
    if name.split("_")[0] in ("median", "percentile", "rank"):
        keywords |= {"axes": sorted(axes), "mode": modes[0]}
        if x.ndim == 1:  # SciPy has a separate kernel for these, which takes fewer forms.
            x = x.astype(x.dtype.name)
            keywords |= {"origin": origins[0], "output": None}
    if name == "rank_filter":
        keywords["rank"] = int(rng.integers(-np.prod(sizes), np.prod(sizes)))
    if name == "percentile_filter":
        keywords["percentile"] = rng.choice([rng.uniform(-100, 100), 10 * rng.integers(-10, 11)])
    if name != "uniform_filter" and rng.random() < 0.3:
        keywords["footprint"] = np.ones(keywords.pop("size"))
    return x, keywords


@pytest.mark.parametrize("name", [name for name in ndimage.__all__ if "uniform" not in name])
def test_a_selected_value_is_scipys(rng, name):
    for _ in range(300):
        x, keywords = random_call(rng, name)
        ours = getattr(ndimage, name)(x, **keywords)
        theirs = getattr(scipy.ndimage, name)(x, **keywords)
        assert (ours.dtype, ours.flags.c_contiguous) == (theirs.dtype, True)
        np.testing.assert_array_equal(ours, theirs, err_msg=f"{x.dtype} {x.shape} {keywords}")


@pytest.mark.parametrize("name", ["uniform_filter", "uniform_filter1d"])
def test_a_mean_is_scipys_in_float64_rounded_once(rng, name):
    for _ in range(300):
        x, keywords = random_call(rng, name)
        ours = getattr(ndimage, name)(x, **keywords)
        exact = getattr(scipy.ndimage, name)(x, **keywords | {"output": float})
        assert ours.dtype == getattr(scipy.ndimage, name)(x, **keywords).dtype
        if ours.dtype.kind == "f":
            assert_close(ours, exact, scale=100)
        else:
            assert np.abs(ours - exact).max() <= 0.5 + 1e-9, (x.dtype, x.shape, keywords)


def test_every_rank_of_every_window_is_exact(rng):
    """With `mode="wrap"`, a window as long as the signal holds each value once."""
    for cells in range(1, 100):
        x = rng.permutation(cells)
        got = [set(ndimage.rank_filter(x, rank, cells, mode="wrap")) for rank in range(cells)]
        assert got == [{rank} for rank in range(cells)]


@pytest.mark.parametrize("shape", [(7, 7), (10, 5), (23, 23), (47, 50), (3, 5, 7), (4999,)])
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_ranks_of_large_windows_are_exact(rng, shape, dtype):
    cells = int(np.prod(shape))
    x = rng.permutation(cells).reshape(shape).astype(dtype)
    # For these, the quantile's position is not the whole number that it stands for.
    inexact = [rank for rank in range(cells) if rank / (cells - 1) * (cells - 1) != rank]
    for rank in [1, cells // 2, cells - 2, *inexact[:3], *inexact[-3:]]:
        assert (ndimage.rank_filter(x, rank, shape, mode="wrap") == rank).all()


@pytest.mark.parametrize(
    ("mode", "numpys"),
    list(zip(MODES, ["symmetric", "constant", "edge", "reflect", "wrap"], strict=True)),
)
def test_a_window_may_be_many_times_as_long_as_the_input(rng, mode, numpys):
    """SciPy's rank filters get some of these wrong, so the reference is `numpy.pad`."""
    for _ in range(100):
        x = rng.integers(100, size=rng.integers(1, 6, rng.integers(1, 3)))
        size = int(rng.integers(2, 26))
        before = int(rng.integers(size))
        padded = np.pad(x, (before, size - 1 - before), numpys)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (size,) * x.ndim)
        cells = np.sort(windows.reshape(*x.shape, -1))
        keywords = {"size": size, "mode": mode, "origin": before - size // 2}
        assert_same(ndimage.median_filter(x, **keywords), cells[..., size**x.ndim // 2])
        assert_close(ndimage.uniform_filter(x, output=float, **keywords), cells.mean(-1))


@pytest.mark.parametrize("name", ["maximum_filter", "uniform_filter", "median_filter"])
def test_output_may_be_the_input_or_have_any_layout(name):
    function = getattr(ndimage, name)
    expected = function(IMAGE, 3)
    same, shifted = IMAGE.copy(), np.vstack([IMAGE, IMAGE[:1]])
    for x, output in [
        (same, same),
        (shifted[:-1], shifted[1:]),
        (IMAGE, np.empty((10, 4))[::2].T),
        (IMAGE, np.empty((4, 5), ">f8")),
        (IMAGE, np.empty((4, 5), complex)),
    ]:
        assert function(x, 3, output=output) is output
        assert_close(output.real.astype(float), expected)


@pytest.mark.parametrize("x", [np.float32(3), np.empty((0, 4), "u1"), np.empty((4, 0))])
@pytest.mark.parametrize("name", ["minimum_filter", "uniform_filter", "median_filter"])
def test_scalars_and_empty_arrays(name, x):
    assert_same(getattr(ndimage, name)(x, 3), np.asarray(x))


@pytest.mark.parametrize("output", [bool, np.int16, np.float32])
@pytest.mark.parametrize("name", ["minimum_filter", "median_filter"])
def test_a_narrower_output_is_converted_as_in_scipy(name, output):
    x = IMAGE / 3 - (0 if output is bool else 1)  # SciPy's bools are unsigned.
    ours, theirs = (getattr(each, name)(x, 2, output=output) for each in (ndimage, scipy.ndimage))
    assert_same(ours, theirs)


def test_no_axes_is_a_copy():
    result = ndimage.maximum_filter(IMAGE, 3, axes=())
    assert_same(result, IMAGE)
    assert not np.shares_memory(result, IMAGE)


@pytest.mark.parametrize(
    ("name", "arguments", "keywords"),
    [
        ("maximum_filter", (IMAGE,), {"footprint": CROSS, "origin": (1, 0)}),
        ("minimum_filter", (IMAGE,), {"footprint": [1, 0, 1], "axes": 0}),
        ("median_filter", (IMAGE,), {"footprint": CROSS, "mode": "constant", "cval": 9}),
        ("rank_filter", (IMAGE, 1), {"footprint": CROSS, "output": "float32"}),
        ("percentile_filter", (IMAGE, 70), {"footprint": CROSS}),
        ("uniform_filter", (IMAGE * (1 + 2j),), {"mode": "constant", "cval": 1j}),
        ("uniform_filter1d", (IMAGE * 1j, 2, 0), {}),
        ("maximum_filter", (IMAGE.reshape((1,) * 7 + (4, 5)), 2), {}),
    ],
)
def test_the_rest_goes_to_scipy(name, arguments, keywords, monkeypatch):
    theirs = getattr(scipy.ndimage, name)(*arguments, **keywords)
    assert_same(getattr(ndimage, name)(*arguments, **keywords), theirs)
    monkeypatch.setitem(sys.modules, "scipy.ndimage", None)
    with pytest.raises(ImportError, match=r"^(footprint|input) .*'ndpool\[scipy\]'"):
        getattr(ndimage, name)(*arguments, **keywords)


def test_a_box_needs_no_scipy(monkeypatch):
    theirs = scipy.ndimage.median_filter(IMAGE, 3)
    monkeypatch.setitem(sys.modules, "scipy.ndimage", None)
    assert_same(ndimage.median_filter(IMAGE, footprint=np.ones((3, 3))), theirs)


@pytest.mark.parametrize("footprint", [CROSS, np.ones((3, 3))])
def test_an_ignored_size_warns_the_caller_once(footprint):
    with pytest.warns(UserWarning, match="ignoring size") as caught:
        ndimage.median_filter(IMAGE, 2, footprint)
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    ("name", "keywords", "text"),
    [
        ("maximum_filter", {}, "size and footprint are both None"),
        ("maximum_filter", {"size": (3,)}, "size is (3,)"),
        ("maximum_filter", {"size": "3"}, "size has the value '3'"),
        ("maximum_filter", {"size": 3, "origin": 2}, "use one from -1 to 1"),
        ("maximum_filter", {"size": 3, "mode": "edge"}, "mode is 'edge'; use one of 'reflect'"),
        ("maximum_filter", {"size": 3, "axes": (0, -2)}, "axes is (0, -2)"),
        ("maximum_filter", {"size": 3, "axes": 2}, "axes is 2"),
        ("maximum_filter", {"size": 3, "output": np.empty(3)}, "output has the shape (3,)"),
        ("maximum_filter", {"size": 3, "output": "U3"}, "output has the type <U3"),
        ("maximum_filter", {"size": 3, "output": np.broadcast_to(0.0, (4, 5))}, "read-only"),
        ("maximum_filter", {"size": 3, "mode": "constant", "cval": "0"}, "cval is '0'"),
        ("uniform_filter1d", {"size": 0}, "size is 0"),
        ("uniform_filter1d", {"size": 1, "origin": 1}, "origin is 1"),
        ("uniform_filter1d", {"size": 3, "axis": 2}, "axis is 2"),
        ("median_filter", {"size": 0}, "size is 0"),
        ("median_filter", {"size": 2.0}, "size has the value 2.0"),
        ("median_filter", {"size": 3, "mode": ["wrap"] * 2}, "one mode for all axes"),
        ("rank_filter", {"rank": 9, "size": 3}, "use one from -9 to 8"),
        ("percentile_filter", {"percentile": 101, "size": 3}, "percentile is 101"),
        ("percentile_filter", {"percentile": "5", "size": 3}, "percentile is '5'"),
    ],
    ids=ascii,
)
def test_a_refusal_has_scipys_type_and_names_the_value(name, keywords, text):
    with pytest.raises((RuntimeError, TypeError, ValueError)) as theirs:
        getattr(scipy.ndimage, name)(IMAGE, **keywords)
    with pytest.raises(theirs.type, match=re.escape(text)):
        getattr(ndimage, name)(IMAGE, **keywords)


# The differences that the manual lists.


@pytest.mark.parametrize("name", ["maximum", "minimum", "uniform", "median"])
def test_nan_reaches_exactly_its_windows(name):
    x = np.arange(9.0)
    x[3] = np.nan
    result = getattr(ndimage, f"{name}_filter")(x, 3)
    assert np.flatnonzero(np.isnan(result)).tolist() == [2, 3, 4]


def test_a_mean_owes_nothing_to_cells_outside_its_window():
    for large in (1e20, np.inf):
        assert ndimage.uniform_filter1d([large, 1, 1, 1, 1], 3)[2:].tolist() == [1, 1, 1]


def test_an_integer_mean_rounds_half_to_even():
    x = np.array([0, 1, 2, 3], np.uint8)
    assert ndimage.uniform_filter(x, 2).tolist() == [0, 0, 2, 2]
    assert ndimage.uniform_filter(x, 2, np.int32).tolist() == [0, 0, 2, 2]
    assert ndimage.uniform_filter([False, True, True, False]).tolist() == [0, 1, 1, 0]


def test_64_bit_integers_are_exact():
    x = np.array([2**64 - 1, 2**64 - 3, 2**64 - 5], np.uint64)
    assert_same(ndimage.median_filter(x, 3), x)
    assert ndimage.uniform_filter(x, 3)[1] == x[1]
    assert ndimage.maximum_filter(x, 3, mode="constant", cval=2**64 - 2)[2] == 2**64 - 2


def test_a_constant_beyond_the_type_saturates():
    x = np.array([5, 6, 7], np.uint8)
    assert ndimage.maximum_filter(x, 3, mode="constant", cval=-np.inf).tolist() == [6, 7, 7]
    assert ndimage.maximum_filter(x, 3, mode="constant", cval=300).tolist() == [255, 7, 255]
    assert ndimage.uniform_filter(x, 3, mode="constant", cval=-99).tolist() == [0, 6, 0]
    assert ndimage.minimum_filter(x, 3, None, int, "constant", -9).tolist() == [-9, 5, -9]
    assert np.isnan(ndimage.minimum_filter(x, 3, None, float, "constant", np.nan)[0])
    with pytest.raises(ValueError, match="cval is nan"):
        ndimage.minimum_filter(x, 3, mode="constant", cval=np.nan)


def test_sizes_and_origins_follow_the_order_of_axes():
    assert_same(
        ndimage.median_filter(IMAGE, (3, 2), origin=(1, 0), axes=(1, 0)),
        scipy.ndimage.median_filter(IMAGE, (2, 3), origin=(0, 1)),
    )


def test_float16():
    expected = scipy.ndimage.median_filter(IMAGE, 3).astype(np.float16)
    assert_same(ndimage.median_filter(IMAGE.astype(np.float16), 3), expected)
