import os
import pickle

import dask
import dask.array as da
import numpy as np
import pytest
from dask.graph_manipulation import clone
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st

import ndpool
from helpers import assert_close, assert_same, run_python
from problems import as_tuple, chunkings, examples, problems


def checked(lazy):
    """The computed array, once each block has been held to its declared shape and type."""
    blocks = da.compute(*lazy.to_delayed().ravel(), scheduler="synchronous")
    for index, block in zip(np.ndindex(lazy.numblocks), blocks, strict=True):
        assert block.shape == tuple(c[i] for c, i in zip(lazy.chunks, index, strict=True))
        assert block.dtype == lazy.dtype
    return lazy.compute(scheduler="synchronous")


@examples(150)
@given(problems(), st.data())
def test_any_chunks_give_the_whole_result(problem, data):
    most = (12, 5, 2)[problem.x.ndim - 1]
    chunks = tuple(data.draw(chunkings(length, most)) for length in problem.x.shape)
    lazy = ndpool.pool(da.from_array(problem.x, chunks=chunks), problem.spec)
    problem.check([checked(each) for each in as_tuple(lazy)])


def test_nothing_is_computed_until_asked():
    def broken(_block):
        raise RuntimeError("computed")

    x = da.zeros((2, 3, 40, 40), chunks=(1, 3, 20, 10)).map_blocks(broken, meta=np.empty((0,) * 4))
    lazy = ndpool.max_pool(x, 3, stride=2, padding=1)
    assert lazy.chunks == ((1, 1), (3,), (10, 10), (5, 5, 5, 5))
    assert lazy.name == ndpool.max_pool(x, 3, stride=2, padding=1).name
    assert lazy.name != ndpool.min_pool(x, 3, stride=2, padding=1).name
    with pytest.raises(RuntimeError, match="computed"):
        lazy.compute()


def test_global_pooling_never_gathers_its_input(rng):
    x = rng.integers(0, 255, (1, 2, 40, 40), np.uint8)
    chunked = da.from_array(x, chunks=(1, 2, 4, 4))
    lazy = ndpool.global_avg_pool(chunked)
    needs = lazy.dask.get_all_dependencies().values()
    assert max(sum(key[0] == chunked.name for key in keys) for keys in needs) == 1
    assert_same(checked(lazy), ndpool.global_avg_pool(x))


def test_an_empty_batch():
    assert checked(ndpool.max_pool(da.zeros((0, 3, 8), chunks=3), 2)).shape == (0, 3, 4)


def test_refusals():
    x = da.arange(8, chunks=3)
    with pytest.raises(ValueError, match="no window fits"):
        ndpool.max_pool(x, (9,))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        ndpool.max_pool(x[x > 2], (2,))
    with pytest.raises(TypeError, match="lazy"):
        ndpool.max_pool(x, (2,), out=np.empty(4))
    with pytest.raises(TypeError, match="complex"):
        ndpool.max_pool(x * 1j, (2,))
    with pytest.raises(TypeError, match="masked"):
        ndpool.max_pool(x.map_blocks(np.ma.asarray, meta=x._meta), (2,)).compute()


@pytest.mark.slow
def test_zarr_to_zarr_on_worker_processes(rng, tmp_path):
    zarr = pytest.importorskip("zarr")
    x = rng.standard_normal((3, 90, 64)).astype(np.float32)
    zarr.create_array(tmp_path / "in.zarr", data=x, chunks=(2, 20, 16))
    spec = ndpool.Spec("avg", (3, 5), 2, (1, 2), count_include_pad=False)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "scheduler_port": 0}
    with (
        LocalCluster(
            **options,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path,
        ) as cluster,
        Client(cluster),
    ):
        source = da.from_zarr(tmp_path / "in.zarr")
        ndpool.pool(source, spec).to_zarr(tmp_path / "out.zarr")
        peaks = da.compute(*ndpool.global_max_pool(source, axes=(1, 2), return_indices=True))
    assert_close(zarr.open_array(tmp_path / "out.zarr")[:], ndpool.pool(x, spec), scale=4)
    assert_same(peaks[0].ravel(), x.max(axis=(1, 2)))
    assert_same(peaks[1].ravel(), x.reshape(3, -1).argmax(axis=1))


@pytest.mark.slow
def test_query_planning():
    """Dask reads the setting as it is imported."""
    code = """if True:
        import dask, dask.array as da, numpy as np, ndpool
        x = np.random.default_rng(0).random((2, 20, 30))
        # The planner rewrites a rechunk, which renames the keys.
        lazy = da.from_array(x, chunks=7).rechunk(5)
        assert hasattr(lazy, "expr")
        specs = [ndpool.Spec("avg", (3, 3), 2, 1), ndpool.Spec("lp", output_size=(1, 1))]
        specs += [ndpool.Spec(op, (2, 2)) for op in ("max", "min")]
        pooled = [ndpool.pool(lazy, spec) for spec in specs]
        assert all(type(each) is type(lazy) for each in pooled)
        for spec, result in zip(specs, dask.compute(*pooled)):
            np.testing.assert_allclose(result, ndpool.pool(x, spec))
        twice = ndpool.max_pool(pooled[2] + 1, (2, 2)).sum()
        np.testing.assert_allclose(twice.compute(), ndpool.max_pool(x + 1, (4, 4)).sum())
        both = (ndpool.max_pool(each, (3,), return_indices=True) for each in (lazy, x))
        for actual, expected in zip(*both):
            np.testing.assert_array_equal(actual.compute(), expected, strict=True)
        weighted = ndpool.avg_pool(lazy, (3, 3), where=lazy > 0.1, weights=x[0, :, :1])
        expected = ndpool.avg_pool(x, (3, 3), where=x > 0.1, weights=x[0, :, :1])
        np.testing.assert_allclose(weighted.compute(), expected)
        masked = ndpool.max_pool(lazy.map_blocks(np.ma.masked_less, 0.5), (2,)).compute()
        assert masked.tolist() == ndpool.max_pool(np.ma.masked_less(x, 0.5), (2,)).tolist()
    """
    finished = run_python("-c", code, env=os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"})
    assert finished.returncode == 0, finished.stderr


def test_parts_of_a_float64_average_do_not_overflow():
    x = da.full(64, 2.0**1023, chunks=4)
    assert ndpool.global_avg_pool(x, axes=0).compute().tolist() == [2.0**1023]


def test_tasks_are_made_only_for_the_chunks_that_are_wanted(rng):
    x = rng.random((40, 40))
    spec = ndpool.Spec("max", (3, 3), 1, 1, pad_mode="wrap", return_indices=True)
    source = da.from_array(x, chunks=4)
    for lazy, whole in zip(ndpool.pool(source, spec), ndpool.pool(x, spec), strict=True):
        assert_same(lazy[:4, 4:8].compute(), whole[:4, 4:8])
        culled = lazy.dask.cull({(lazy.name, 0, 1)})
        assert sum(key[0] == source.name for key in culled) == 9
        own = [layer for name, layer in lazy.dask.layers.items() if name != source.name]
        assert [layer.is_materialized() for layer in own] == [False, False]


@pytest.mark.parametrize("keywords", [{"kernel": (3, 3), "stride": 1}, {"output_size": (1, 1)}])
def test_dask_can_handle_the_graph_like_any_other(rng, keywords):
    x = rng.integers(0, 99, (30, 30))
    spec = ndpool.Spec("sum", **keywords)
    with dask.annotate(retries=2):
        lazy = ndpool.pool(da.from_array(x, chunks=5), spec)
    last = (lazy.name, *(count - 1 for count in lazy.numblocks))
    culled = lazy.dask.cull({last})
    assert {"retries": 2} in [each.annotations for each in culled.layers.values() if last in each]
    # Two computations may meet on a cluster, where one key must mean one thing.
    needs = lazy.dask.get_all_dependencies()
    assert culled.get_all_dependencies().items() <= needs.items()
    lazy.dask.validate()
    cloned = clone(lazy)
    assert cloned.dask.keys().isdisjoint(lazy.dask.keys())
    for each in (cloned, pickle.loads(pickle.dumps(lazy)), lazy.persist()):
        assert_same(each.compute(), ndpool.pool(x, spec))
        assert_same(each.compute(optimize_graph=False), ndpool.pool(x, spec))
