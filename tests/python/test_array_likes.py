"""Whatever NumPy can view as an array is pooled as that array."""

import array
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr

import ndpool
from helpers import assert_same

X = np.array([1.0, 5.0, 2.0, 4.0, 7.0, 3.0])
PAIRS = ndpool.Spec("max", (2,))


class Wrapper:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


class Interface:
    def __init__(self, values):
        self.values, self.__array_interface__ = values, values.__array_interface__


KINDS = {
    "Series": pd.Series,
    "Index": pd.Index,
    "DataArray": xr.DataArray,
    "lazy DataArray": lambda values: xr.DataArray(values).chunk(2),
    "list": np.ndarray.tolist,
    "memoryview": memoryview,
    "__array__": Wrapper,
    "__array_interface__": Interface,
}


@pytest.fixture(params=KINDS)
def wrap(request):
    return KINDS[request.param]


def assert_numpy(actual, expected):
    assert type(actual) is np.ndarray
    assert_same(actual, expected)


def test_every_pooling_function(wrap):
    own = {"blend_pool": {"blend": 0.5}, "quantile_pool": {"q": 0.25}}
    names = {name for name in ndpool.__all__ if name.endswith("_pool")}
    functions = [getattr(ndpool, name) for name in sorted(names - {"roi_pool", "segment_pool"})]
    offsets = [0, 1, 3]
    assert_numpy(
        ndpool.segment_pool(wrap(X), "max", offsets), ndpool.segment_pool(X, "max", offsets)
    )
    assert len(functions) >= 15
    for function in functions:
        name = function.__name__
        sizes = () if name.startswith("global") else ((2,),)
        keywords = own.get(name, {}) | {"axes": 0}
        assert_numpy(function(wrap(X), *sizes, **keywords), function(X, *sizes, **keywords))
    assert_numpy(ndpool.pool(wrap(X), PAIRS), ndpool.pool(X, PAIRS))


def test_where_and_weights(wrap):
    expected = ndpool.avg_pool(X, (3,), where=X > 1, weights=X)
    assert_numpy(ndpool.avg_pool(X, (3,), where=wrap(X > 1), weights=wrap(X)), expected)
    lazy = ndpool.avg_pool(da.from_array(X, 2), (3,), where=wrap(X > 1), weights=wrap(X))
    assert_numpy(lazy.compute(), expected)
    lazy = ndpool.avg_pool(wrap(X), (3,), where=da.from_array(X > 1, 2), weights=X)
    assert_numpy(lazy.compute(), expected)


def test_gradients_and_unpooling(wrap):
    values, indices = ndpool.max_pool(X, (2,), return_indices=True)
    spread = ndpool.max_unpool(values, indices, (6,))
    assert_numpy(ndpool.max_unpool(wrap(values), wrap(indices), (6,)), spread)
    assert_numpy(ndpool.max_unpool_backward(wrap(X), wrap(indices), axes=0), values)
    assert_numpy(ndpool.pool_backward(wrap(X), wrap(values), PAIRS), spread)
    assert_numpy(ndpool.pool_backward((6,), values, PAIRS, indices=wrap(indices)), spread)


def test_other_containers():
    assert ndpool.sum_pool(range(4), (2,)).tolist() == [1, 5]
    assert ndpool.sum_pool((0, 1, 2, 3), (2,)).tolist() == [1, 5]
    assert ndpool.max_pool(array.array("h", [1, 2]), (2,)).dtype == np.int16
    frame = pd.DataFrame({"a": [1, 3], "b": [2, 6]})
    assert ndpool.avg_pool(frame, (2,), axes=0).tolist() == [[2, 4]]
    nullable = pd.Series([1, None, 3, 5], dtype="Int64")
    assert ndpool.avg_pool(nullable, (2,), missing=np.nan).tolist() == [1, 4]


@pytest.mark.parametrize("kind", ["Series", "DataArray", "memoryview"])
def test_the_values_are_not_copied(kind):
    large = KINDS[kind](np.zeros(1 << 20))
    tracemalloc.start()
    ndpool.global_max_pool(large, axes=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1 << 20


def test_a_mask_inside_is_kept():
    masked = np.ma.masked_greater(X, 4)
    assert ndpool.max_pool(Wrapper(masked), (2,)).tolist() == [1, 4, 3]
    assert ndpool.max_pool([[masked], [X]], (2,)).tolist() == [[[1, 4, 3]], [[5, 4, 7]]]
    assert ndpool.max_pool([np.ma.masked, -1.0], (2,)).tolist() == [-1]


@pytest.mark.parametrize(
    ("keywords", "text"),
    [
        ({"x": [[1, 2], [3]]}, "x is a list that NumPy cannot view"),
        ({"x": {1, 2}}, "x is a set that NumPy cannot view"),
        ({"x": scipy.sparse.eye_array(4)}, "x is a dia_array .* dense"),
        ({"x": pd.Series(["a", "b"])}, "x has the type object"),
        ({"x": X, "where": object()}, "where is a object that NumPy cannot view"),
        ({"x": X.tolist(), "out": [0.0] * 3}, "out is a list"),
        ({"x": X, "out": pd.Series(X[:3])}, "out is a .*Series"),
    ],
)
def test_refusals(keywords, text):
    with pytest.raises(TypeError, match=text):
        ndpool.pool(spec=PAIRS, **keywords)


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(TypeError, match="x is a list that NumPy cannot view"):
        ndpool.pool(endless, PAIRS)


def test_a_dask_array_is_never_computed_to_be_viewed():
    with pytest.raises(TypeError, match=r"x is a dask\..*Array"):
        ndpool.pool_backward(da.from_array(X), [1.0, 1.0, 1.0], PAIRS)
