"""The accessors against xarray's own `coarsen` and `rolling`."""

import re
import sys
from collections import Counter

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from xarray.core import duck_array_ops

import ndpool.xarray
from helpers import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

STATISTICS = ["mean", "sum", "min", "max", "std", "var", "median", "count"]
TYPES = ["f4", "f8", "f4", "f8", ">f4", "u1", "i2", "i4", "u4", "i8", "u8", "bool"]
DIMS = ("time", "y", "x")
TRIALS = 40


@pytest.fixture(autouse=True)
def plain_xarray():
    """bottleneck and numbagg each give other types, and ignore some arguments."""
    with xr.set_options(use_bottleneck=False, use_numbagg=False):
        yield


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_variable(rng, sizes, dims):
    dtype = np.dtype(pick(rng, *TYPES))
    shape = [sizes[dim] for dim in dims]
    values = rng.integers(0, 2 if dtype.kind == "b" else pick(rng, 4, 100), shape).astype(dtype)
    if dtype.kind == "f":
        values[rng.random(shape) < pick(rng, 0, 0.1, 0.7)] = np.nan
    return xr.Variable(dims, values, {"units": "K"}, {"zlib": True})


def random_labelled(rng):
    sizes = dict(zip(DIMS, rng.integers(2, 9, 3).tolist(), strict=True))
    coords = {
        "time": pd.date_range("2001-02-03", periods=sizes["time"], freq="7h"),
        "x": ("x", np.linspace(0, 1, sizes["x"]), {"axis": "X"}),
        "lat": (
            ("y", "x"),
            rng.integers(90, size=(sizes["y"], sizes["x"])) / 2,
            {"units": "degrees"},
        ),
        "height": ((), 2, {"units": "m"}),
    }
    main = random_variable(rng, sizes, DIMS).transpose(*rng.permutation(DIMS).tolist())
    if rng.random() < 0.6:
        return xr.DataArray(main, coords, name=pick(rng, None, "a"))
    others = {
        "b": random_variable(rng, sizes, ("x", "time")),
        "c": random_variable(rng, sizes, ("y",)),
        "crs": ((), "EPSG:4326", {"note": "has no window"}),
    }
    return xr.Dataset({"a": main, **others}, coords, {"title": "random"})


def random_windows(rng):
    return {
        dim: int(rng.integers(1, 6)) for dim in rng.permutation(DIMS)[: pick(rng, 1, 2, 3)].tolist()
    }


def each_or_all(rng, windows, *choices):
    return pick(rng, pick(rng, *choices), {dim: pick(rng, *choices) for dim in windows})


def random_coarsening(rng, labelled):
    windows = {dim: min(n, labelled.sizes[dim]) for dim, n in random_windows(rng).items()}
    is_exact = not any(labelled.sizes[dim] % n for dim, n in windows.items())
    return {
        "dim": windows,
        "boundary": "exact" if is_exact else each_or_all(rng, windows, "trim", "pad"),
        "side": each_or_all(rng, windows, "left", "right"),
        "coord_func": pick(rng, "mean", "min", {"x": "max", "lat": "median"}),
    }


def random_rolling(rng, labelled):
    windows = random_windows(rng)
    return {
        "dim": windows,
        "min_periods": pick(rng, None, 1, 2, 5),
        "center": each_or_all(rng, windows, False, True),
    }


RANDOM_ARGUMENTS = {"coarsen": random_coarsening, "rolling": random_rolling}


def variables_of(labelled):
    if isinstance(labelled, xr.Dataset):
        return {name: array.variable for name, array in labelled.data_vars.items()}
    return {labelled.name: labelled.variable}


def with_values(labelled, values):
    return labelled.copy(data=values if isinstance(labelled, xr.Dataset) else values[labelled.name])


def assert_like_xarrays(ours, theirs, has_ddof=False):
    """The values are close. Types, names, coordinates and attributes are the same."""
    for name, expected in variables_of(theirs).items():
        actual = variables_of(ours)[name]
        assert actual.encoding == expected.encoding
        if expected.dtype.kind in "fO":
            # Bools that need NaN are objects in xarray.
            assert actual.dtype.kind == "f"
            assert expected.dtype == object or actual.dtype.name == expected.dtype.name
            tolerance = 1e-5 if actual.dtype == np.float32 else 1e-12
            wanted = expected.values.astype(float)
            if has_ddof:  # For too few values `numpy.var` gives infinity, and `numpy.nanvar` NaN.
                wanted[np.isinf(wanted)] = np.nan
            np.testing.assert_allclose(actual, wanted, tolerance, tolerance)
        else:
            assert_same(actual.values, expected.values)
    values = {name: each.values for name, each in variables_of(ours).items()}
    xr.testing.assert_identical(ours, with_values(theirs, values))


def bools_as_integers(labelled, dims):
    """xarray pads bools as objects, on which some statistics fail."""
    values = {
        name: each.values * 1 if each.dtype == bool and set(each.dims) & set(dims) else each.values
        for name, each in variables_of(labelled).items()
    }
    return with_values(labelled, values)


def by_xarray(labelled, kind, arguments, statistic, keep_attrs, keywords):
    if statistic not in ("min", "max"):
        labelled = bools_as_integers(labelled, arguments["dim"])
    windows = getattr(labelled, kind)(**arguments)
    if kind == "coarsen" and keywords:
        # xarray's methods would hand these keywords to the coordinates' function too, and fail.
        bare = labelled.drop_vars(list(labelled.coords)).coarsen(**arguments)
        values = bare.reduce(getattr(duck_array_ops, statistic), keep_attrs, **keywords)
        return values.assign_coords(windows.count(keep_attrs).coords)
    if (kind, statistic) == ("rolling", "count"):
        # Unlike its other statistics, xarray's count strips the coordinates' attributes, and holds
        # every variable of a Dataset to the whole window's count, even one with no window.
        labels = windows.max(keep_attrs)
        if isinstance(labelled, xr.DataArray):
            return labels.copy(data=windows.count().values)
        counts = {name: each.count(keep_attrs) for name, each in windows.rollings.items()}
        return labels.assign({name: each.variable for name, each in counts.items()})
    return getattr(windows, statistic)(keep_attrs, **keywords)


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("kind", RANDOM_ARGUMENTS)
def test_random_problems(rng, kind, statistic):
    for _ in range(TRIALS):
        labelled = random_labelled(rng)
        arguments = RANDOM_ARGUMENTS[kind](rng, labelled)
        keep_attrs, keywords = pick(rng, None, True, False), {}
        if statistic != "count":
            keywords |= pick(rng, {}, {}, {"skipna": True}, {"skipna": False})
        if statistic in ("var", "std"):
            keywords |= pick(rng, {}, {"ddof": 1}, {"ddof": 2})
        if (kind, statistic) == ("coarsen", "sum"):
            keywords |= pick(rng, {}, {"min_count": pick(rng, 0, 1, 3)})
        print(labelled, arguments, keep_attrs, keywords)
        windows = getattr(labelled.ndpool, kind)(**arguments)
        theirs = by_xarray(labelled, kind, arguments, statistic, keep_attrs, keywords)
        ours = getattr(windows, statistic)(keep_attrs, **keywords)
        assert_like_xarrays(ours, theirs, has_ddof="ddof" in keywords)


def windows_of(array, kind, arguments):
    """Each window's values on the last dimension, "cells", with NaN past the edges."""
    dims = arguments["dim"]
    inner = {dim: f"in_{dim}" for dim in dims}
    bare = array.drop_vars(list(array.coords)).astype(float)
    names = inner if kind == "rolling" else {dim: (f"out_{dim}", inner[dim]) for dim in dims}
    windows = getattr(bare, kind)(**arguments).construct(names)
    windows = windows if kind == "rolling" else windows.rename({f"out_{d}": d for d in dims})
    return windows.stack(cells=list(inner.values()), create_index=False).values


def commonest(values):
    counts = Counter(values[~np.isnan(values)].tolist())
    return min(counts, key=lambda value: (-counts[value], value), default=np.nan)


@pytest.mark.parametrize("kind", RANDOM_ARGUMENTS)
def test_random_quantiles_and_modes(rng, kind):
    for _ in range(TRIALS):
        array = random_labelled(rng)
        array = array["a"] if isinstance(array, xr.Dataset) else array
        arguments, skipna = RANDOM_ARGUMENTS[kind](rng, array), pick(rng, None, True, False)
        q, method = rng.random(), pick(rng, "linear", "lower", "higher", "nearest", "midpoint")
        print(array, arguments, skipna, q, method)
        windows = windows_of(array, kind, arguments)
        cells = windows.shape[-1]
        needed = (arguments["min_periods"] or cells) if kind == "rolling" else 1
        is_kept = (~np.isnan(windows)).sum(-1) >= max(needed, cells if skipna is False else 1)
        ours = getattr(array.ndpool, kind)(**arguments)
        labels = getattr(array.astype(float), kind)(**arguments).max()

        quantiles = np.where(is_kept, np.nanquantile(windows, q, -1, method=method), np.nan)
        expected = labels.copy(data=quantiles).assign_coords(quantile=q)
        assert_like_xarrays(ours.quantile(q, method=method, skipna=skipna), expected)
        modes = np.where(is_kept, np.apply_along_axis(commonest, -1, windows), np.nan)
        xr.testing.assert_identical(ours.mode(skipna=skipna), labels.copy(data=modes))


def test_a_sequence_of_quantiles_is_a_first_dimension():
    data = xr.Dataset({"a": ("x", [0.0, 4, 8, 16]), "b": ("y", [1])}, {"x": [0, 1, 2, 3]}, {"k": 1})
    expected = xr.Dataset(
        {"a": (("quantile", "x"), [[1.0, 10], [4, 16]]), "b": ("y", [1])},
        {"x": [0.5, 2.5], "quantile": [0.25, 1]},
        {"k": 1},
    )
    xr.testing.assert_identical(data.ndpool.coarsen(x=2).quantile([0.25, 1]), expected)
    xr.testing.assert_identical(data.a.ndpool.coarsen(x=2).quantile([0.25, 1]), expected.a)


def test_the_mode_of_labels_is_exact_where_no_window_gives_nan():
    labels = xr.DataArray(np.array([2**63 + 1, 2**63 + 1, 5, 2**63 + 3], np.uint64), dims="x")
    coarse = labels.ndpool.coarsen(x=3, boundary="pad").mode()
    assert_same(coarse.values, labels.values[[0, 3]])
    rolled = labels.ndpool.rolling(x=3, min_periods=1).mode()
    assert_same(rolled.values, labels.values[[0, 0, 0, 2]])


def refuse_to_compute(*_, **__):
    raise AssertionError("a Dask array was computed")


@pytest.mark.parametrize("statistic", [*STATISTICS, "mode", "quantile"])
@pytest.mark.parametrize("kind", RANDOM_ARGUMENTS)
def test_dask_is_lazy_and_gives_the_same(rng, kind, statistic):
    for _ in range(4):
        labelled = random_labelled(rng)
        arguments = RANDOM_ARGUMENTS[kind](rng, labelled)
        chunked = labelled.chunk({dim: int(rng.integers(2, 6)) for dim in DIMS})
        q = ([0.1, 0.6],) if statistic == "quantile" else ()
        with dask.config.set(scheduler=refuse_to_compute):
            lazy = getattr(getattr(chunked.ndpool, kind)(**arguments), statistic)(*q)
        assert all(each.chunks for each in variables_of(lazy).values() if each.ndim)
        computed = lazy.compute(scheduler="synchronous")
        for name, each in variables_of(lazy).items():
            assert each.dtype == variables_of(computed)[name].dtype
        eager = getattr(getattr(labelled.ndpool, kind)(**arguments), statistic)(*q)
        assert_like_xarrays(computed, eager)


@pytest.mark.parametrize("kind", RANDOM_ARGUMENTS)
def test_a_packed_variable_in_a_file(tmp_path, kind):
    packing = {"dtype": "int16", "scale_factor": 0.5, "add_offset": 280.0, "_FillValue": -1}
    data = xr.Dataset({"t": ("x", [280, 282, np.nan, 286])}, {"x": np.arange(4.0)})
    data.to_netcdf(tmp_path / "t.nc", engine="scipy", encoding={"t": packing})
    with xr.open_dataset(tmp_path / "t.nc", engine="scipy", cache=False) as opened:
        assert_like_xarrays(*both(opened, kind, "mean", x=2))


def test_rolling_keeps_the_chunks():
    array = xr.DataArray(np.ones((10, 7)), dims=("t", "x")).chunk(t=(4, 1, 5), x=3)
    assert array.ndpool.rolling(t=6, x=2, center=True).mean().chunks == array.chunks


def both(labelled, kind, statistic, **arguments):
    owners = labelled.ndpool, labelled
    return [getattr(getattr(each, kind)(**arguments), statistic)() for each in owners]


@pytest.mark.parametrize("kind", RANDOM_ARGUMENTS)
@pytest.mark.parametrize("statistic", ["mean", "count"])
def test_xarray_computes_what_the_engine_cannot_read(kind, statistic):
    variables = {
        "z": ("x", np.arange(4) * 1j),
        "deep": ([*"abcdefgh", "x"], np.ones((1,) * 8 + (4,))),
    }
    if (kind, statistic) != ("rolling", "mean"):
        variables["when"] = ("x", pd.to_datetime(["2001-01-01", None, "2001-01-03", "2001-01-07"]))
    data = xr.Dataset(variables | {"plain": ("x", [1.0, 2, 3, 4])})
    xr.testing.assert_identical(*both(data, kind, statistic, x=2))
    with pytest.raises(TypeError, match="'z' has the type complex128, but the mode takes"):
        getattr(data.ndpool, kind)(x=2).mode()


@pytest.mark.parametrize("statistic", ["mean", "sum", "max", "count"])
def test_empty_results(statistic):
    short = xr.DataArray(np.ones((2, 6), np.int16), dims=("t", "x"))
    assert_like_xarrays(*both(short, "coarsen", statistic, t=3, x=2, boundary="trim"))
    assert_like_xarrays(*both(short[:0], "coarsen", statistic, x=4, boundary="pad"))
    assert_like_xarrays(*both(short[:0], "rolling", statistic, x=2))


@pytest.mark.parametrize("kind", RANDOM_ARGUMENTS)
def test_a_coordinate_itself_and_other_indexes(kind):
    array = xr.DataArray(np.arange(16.0).reshape(4, 2, 2), {"x": [1.0, 2, 4, 8]}, ("x", "a", "b"))
    xr.testing.assert_identical(*both(array.x, kind, "max", x=2))
    ours, theirs = both(array.stack(ab=("a", "b")), kind, "max", x=2)
    xr.testing.assert_identical(ours, theirs)
    assert list(ours.xindexes) == list(theirs.xindexes)


@pytest.mark.parametrize("kind", RANDOM_ARGUMENTS)
def test_infinity_is_a_value(kind):
    array = xr.DataArray([1, np.inf, np.nan, -np.inf, 2, 3, np.inf, -np.inf], dims="x")
    more = {"min_periods": 1} if kind == "rolling" else {}
    for statistic in STATISTICS:
        assert_like_xarrays(*both(array, kind, statistic, x=2, **more))


@pytest.mark.parametrize("kind", RANDOM_ARGUMENTS)
def test_attributes_follow_the_option_and_are_not_shared(kind):
    array = xr.DataArray([1.0, 2.0], dims="x", attrs={"units": "K"})
    data = xr.Dataset({"a": array, "b": ((), 1, {"units": "m"})}, attrs={"title": "t"})
    before = data.copy(deep=True)
    with xr.set_options(keep_attrs=False):
        ours, theirs = both(data, kind, "mean", x=2)
    xr.testing.assert_identical(ours, theirs)
    assert ours.attrs == ours.a.attrs == {}
    kept = getattr(data.ndpool, kind)(x=2).mean()
    for each in (kept, kept.a, kept.b):
        each.attrs.clear()
    xr.testing.assert_identical(data, before)


def test_coord_func_may_be_a_function():
    array = xr.DataArray([1.0, 2, 3, 4], {"x": [0, 1, 2, 3], "w": ("x", [1, 1, 2, 2])}, "x")
    for coord_func in (np.sum, {"w": np.sum}):
        xr.testing.assert_identical(*both(array, "coarsen", "mean", x=2, coord_func=coord_func))


def test_a_window_may_be_far_longer_than_its_dimension():
    array = xr.DataArray([1.0, 2, 3], dims="x")
    assert array.ndpool.rolling(x=10**9).sum().isnull().all()
    assert array.ndpool.rolling(x=10**9, min_periods=2).median().values[1:].tolist() == [1.5, 2]
    assert array.ndpool.coarsen(x=10**9, boundary="pad").mean().values.tolist() == [2]


def test_a_rolling_sum_does_not_drift():
    array = xr.DataArray([1e20, 1, 1, 1], dims="x")
    assert array.ndpool.rolling(x=2).sum().values[2:].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda a: a.coarsen(x=4), ValueError, "4, which does not divide its length of 6"),
        (lambda a: a.coarsen(y=2), ValueError, "'y' is not there; use one of ('x',)"),
        (lambda a: a.rolling(y=2), KeyError, "'y' is not there; use one of ('x',)"),
        (lambda a: a.rolling(), ValueError, "no window is given"),
        (lambda a: a.rolling("x"), ValueError, "dim is 'x'"),
        (lambda a: a.rolling({"x": 2}, x=2), ValueError, "give windows in one way"),
        (lambda a: a.rolling(x=0), ValueError, "along 'x' is 0"),
        (lambda a: a.coarsen(x=2.0), TypeError, "along 'x' is 2.0"),
        (lambda a: a.rolling(x=2, min_periods=0), ValueError, "min_periods is 0"),
        (lambda a: a.coarsen(x=2, boundary="wrap"), ValueError, "boundary is 'wrap'"),
        (lambda a: a.coarsen(x=2, side={"x": "up"}), ValueError, "side is {'x': 'up'}"),
        (lambda a: a.coarsen(x=2).quantile(2), ValueError, "q is 2"),
        (lambda a: a.coarsen(x=2).quantile([]), ValueError, "q is []"),
        (lambda a: a.coarsen(x=2).quantile(0.5, method="hazen"), ValueError, "method is 'hazen'"),
        (lambda a: a.rolling(x=2).var(ddof=0.5), TypeError, "ddof is 0.5"),
    ],
)
def test_refusals(call, error, text):
    with pytest.raises(error, match=re.escape(text)):
        call(xr.DataArray(np.arange(6.0), dims="x").ndpool)


def test_a_missing_xarray_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "xarray", None)
    monkeypatch.delitem(sys.modules, ndpool.xarray.__name__)
    with pytest.raises(ImportError, match=r"pip install 'ndpool\[xarray\]'"):
        __import__("ndpool.xarray")
