"""`where` and `weights`, against NumPy, xarray and PyTorch."""

import pickle
import subprocess
import sys
import tracemalloc

import dask.array as da
import numpy as np
import pytest
import torch
import xarray
import zarr
from PIL import Image

import ndpool
from definitions import OWN_KEYWORDS, STATISTICS, pooled, spec_of, streamed
from helpers import DTYPES, assert_close, assert_same
from ndpool import Spec

each_op = pytest.mark.parametrize("op", STATISTICS)
SHAPE = (2, 9, 14)
each_shape = pytest.mark.parametrize("shape", [SHAPE, (9, 1), (2, 1, 14), ()], ids=str)


@each_op
@each_shape
def test_where_against_numpy(rng, op, shape):
    where = np.asarray(rng.random(shape) < 0.6)
    x = np.where(where, rng.integers(1, 9, SHAPE), np.nan)
    function, window = getattr(ndpool, f"{op}_pool"), ((3, 2), 2, 2)
    result = function(x, *window, **OWN_KEYWORDS.get(op, {}), where=where)
    assert_close(result, pooled(op, x, window, where=where).filled(np.nan), scale=1)


@each_shape
@pytest.mark.parametrize("pad_mode", [None, "constant", "reflect"])
def test_weights_against_numpy(rng, shape, pad_mode):
    x, weights = rng.standard_normal(SHAPE), np.asarray(rng.integers(0, 3, shape))
    keywords = {"where": x > -1, "weights": weights, "pad_mode": pad_mode, "min_count": 3}
    result = ndpool.avg_pool(x, (3, 2), 1, 1, **keywords, fill_value=99)
    assert_close(result, pooled("avg", x, ((3, 2), 1, 1), **keywords).filled(99), scale=10)


@pytest.mark.parametrize("dtype", [*DTYPES, np.dtype(">f4")], ids=str)
def test_weights_may_have_any_type(dtype):
    weights = np.array([1, 0, 0, 0, 1, 1]).astype(dtype)
    result = ndpool.avg_pool(np.arange(6.0), (2,), weights=weights)
    assert_same(result, np.array([0, np.nan, 4.5]))


def test_a_mean_by_area_against_xarray(rng):
    latitude = np.linspace(-80, 80, 9)
    grid = xarray.DataArray(rng.random((3, 9, 12)), dims=("time", "lat", "lon"))
    grid = grid.where(grid > 0.3)
    area = xarray.DataArray(np.cos(np.deg2rad(latitude)), dims="lat")
    result = ndpool.global_avg_pool(
        grid.values, axes=(1, 2), missing=np.nan, weights=area.values[:, None]
    )
    assert_close(result.ravel(), grid.weighted(area).mean(("lat", "lon")).values)


def test_a_batch_of_padded_sequences():
    x = torch.tensor([[[1.0, -4], [3, -2], [99, 99]], [[5, 6], [99, 99], [99, 99]]])
    is_real = (torch.arange(3) < torch.tensor([[2], [1]]))[..., None]
    assert ndpool.global_avg_pool(x, axes=1, where=is_real).tolist() == [[[2, -3]], [[5, 6]]]
    values, indices = ndpool.global_max_pool(x, axes=1, where=is_real.numpy(), return_indices=True)
    assert (values.tolist(), indices.tolist()) == ([[[3, -2]], [[5, 6]]], [[[1, 1]], [[0, 0]]])


def test_a_plan_is_not_reused_for_another_mask():
    x, mask = np.array([[1.0, 3.0], [5.0, 7.0]]), np.array([True, False])
    masks = [{}, {"where": mask}, {"where": mask[:, None]}, {"weights": ~mask}, {"where": ~mask}]
    assert [ndpool.avg_pool(x, (2, 2), **each).item() for each in masks] == [4, 3, 2, 5, 5]


def test_no_mask_is_copied():
    x, where, weights = np.ones((2000, 2000), "f4"), np.ones((2000, 1), bool), np.ones(2000)
    tracemalloc.start()
    ndpool.avg_pool(x, (20, 20), where=where, weights=weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.size / 10


def test_gradients_against_autograd(rng):
    x, weights, where = rng.standard_normal(30), rng.random(30), rng.random(30) < 0.7
    where[::4] = True
    spec, grad_output = Spec("avg", (4,), 2), rng.standard_normal(14)
    leaf, shares = torch.tensor(x, requires_grad=True), torch.tensor(weights * where)
    means = (leaf * shares).unfold(0, 4, 2).sum(1) / shares.unfold(0, 4, 2).sum(1)
    means.backward(torch.tensor(grad_output))
    gradient = ndpool.pool_backward(x, grad_output, spec, where=where, weights=weights)
    assert_close(gradient, leaf.grad.numpy(), scale=10)


def test_saved_indices_give_the_same_gradient(rng):
    x, where = rng.standard_normal(30), rng.random(30) < 0.4
    spec = Spec("max", (3,), 2, 4, return_indices=True)
    values, indices = ndpool.pool(x, spec, where=where)
    gradient = ndpool.pool_backward(x, np.ones_like(values), spec, where=where)
    assert gradient.sum() == (indices >= 0).sum()
    saved = ndpool.pool_backward(x.shape, np.ones_like(values), spec, indices=indices, where=where)
    assert_same(saved, gradient)
    with pytest.raises(ValueError, match="does not broadcast"):
        ndpool.pool_backward(x, values, spec, indices=indices, where=where[1:])
    with pytest.raises(TypeError, match="depends on the input's values"):
        ndpool.pool_backward(x.shape, np.ones(15), Spec("sum", (2,)), where=where)


@each_op
def test_streams(rng, op):
    x, masks = rng.integers(0, 9, (6, 40)).astype(float), {"where": rng.random((1, 40)) < 0.6}
    if op == "avg":
        masks["weights"] = rng.random((6, 1))
    spec = spec_of(op, (2, 5), 2, 1, min_count=3)
    result = streamed(ndpool.Stream(spec, 1), [0, 1, 2, 9, 30], x, **masks)
    assert_close(result, ndpool.pool(x, spec, **masks), scale=1)


def test_a_stream_has_empty_windows_only_with_a_mask():
    stream, x = ndpool.Stream(Spec("max", (2,), padding=2), 0), np.ones(2)
    with pytest.raises(ValueError, match="holds no input cell"):
        stream.push(x)
    assert_same(stream.push(x, where=x > 0), np.array([np.nan, 1]))


def test_a_streams_first_chunk_says_which_masks_come():
    x, where = np.ones(2), np.ones(2, bool)
    for first, second in [({}, {"where": where}), ({"where": where}, {})]:
        stream = ndpool.Stream(Spec("sum", (4,)), 0)
        stream.push(x, **first)
        with pytest.raises(ValueError, match="where"):
            stream.push(x, **second)
        assert stream.push(x, **first).tolist() == [4]


@pytest.mark.parametrize("op", ["avg", "max", "std", "median"])
@each_shape
@pytest.mark.parametrize("lazily", [False, True])
@pytest.mark.parametrize(
    "window",
    [{"kernel": (3, 3), "stride": 2, "padding": 2, "pad_mode": "wrap"}, {"output_size": (1, 1)}],
    ids=["halos", "split"],
)
def test_dask(rng, op, shape, lazily, window):
    x, masks = rng.standard_normal(SHAPE), {"where": np.asarray(rng.random(shape) < 0.7)}
    if op == "avg":
        masks["weights"] = rng.random(SHAPE[1:])
    given = {name: da.from_array(each, 5) if lazily else each for name, each in masks.items()}
    lazy = ndpool.pool(da.from_array(x, chunks=(1, 4, 3)), Spec(op, **window), **given)
    result = pickle.loads(pickle.dumps(lazy)).compute(scheduler="synchronous")
    assert_close(result, ndpool.pool(x, Spec(op, **window), **masks), scale=10)


def test_dask_results_follow_their_masks():
    x, mask = np.array([1.0, 3.0]), da.from_array(np.array([True, False]))
    masks = [{"where": mask}, {"where": ~mask}, {"weights": mask + 1 - 2 * mask}]
    assert da.compute(*(ndpool.avg_pool(x, (2,), **each)[0] for each in masks)) == (1, 3, 3)


@pytest.mark.parametrize("lazily", [False, True])
@pytest.mark.parametrize(
    ("op", "keywords", "kind", "text"),
    [
        ("max", {"where": np.ones(4)}, TypeError, "where has type float64; it must be bool"),
        ("max", {"where": np.ones(3, bool)}, ValueError, r"where has shape \(3"),
        ("max", {"where": np.ones((2, 4), bool)}, ValueError, "does not broadcast"),
        ("max", {"where": {True, False}}, TypeError, "where is"),
        ("max", {"where": np.ma.ones(4, bool)}, TypeError, r"where\.filled\(False\)"),
        ("max", {"weights": np.ones(4)}, ValueError, "max pooling takes none"),
        ("median", {"weights": np.ones(4)}, ValueError, "median pooling takes none"),
        ("avg", {"weights": np.ones(5)}, ValueError, "weights has shape"),
        ("avg", {"weights": np.ones(4, complex)}, TypeError, "weights has the type complex128"),
    ],
    ids=str,
)
def test_bad_input_is_refused_and_nothing_is_written(lazily, op, keywords, kind, text):
    out = np.full(2, 7.0)
    x, given = (da.ones(4), None) if lazily else (np.ones(4), out)
    with pytest.raises(kind, match=text):
        ndpool.pool(x, Spec(op, (2,)), out=given, **keywords)
    assert out.tolist() == [7, 7]


def test_what_would_be_lost_or_overwritten_is_refused():
    x, weights = np.ones(4), np.ones(4)
    with pytest.raises(ValueError, match="divisor_override is 2"):
        ndpool.avg_pool(x, (2,), divisor_override=2, where=x > 0)
    with pytest.raises(ValueError, match="weights"):
        ndpool.avg_pool(x, (2,), weights=weights, out=weights[:2])
    with pytest.raises(ValueError, match="weights requires grad"):
        ndpool.avg_pool(x, (2,), weights=torch.ones(4, requires_grad=True))


@pytest.mark.parametrize("memory", ["1G", "64K"])
@pytest.mark.parametrize("where_file", ["where.npy", "where.zarr", "where.png"])
@pytest.mark.parametrize(
    ("options", "window"),
    [
        (
            "--kernel 3,3 --padding 1 --pad-mode wrap",
            {"kernel": (3, 3), "padding": 1, "pad_mode": "wrap"},
        ),
        ("--output-size 1,1", {"output_size": (1, 1)}),
    ],
    ids=["halos", "pieces"],
)
def test_the_command(command, rng, memory, where_file, options, window):
    x, where, weights = rng.random((2, 40, 60)), rng.random((40, 60)) < 0.3, rng.random((40, 1))
    np.save("in.npy", x)
    np.save("where.npy", np.asfortranarray(where))
    zarr.create_array("where.zarr", data=where, chunks=(20, 60))
    Image.fromarray(where).save("where.png")
    np.save("weights.npy", weights.astype(">f8"))
    command.succeeds(
        f"run in.npy out.npy --op avg {options} --where {where_file} --weights weights.npy "
        f"--memory {memory}"
    )
    expected = ndpool.pool(x, Spec("avg", **window), where=where, weights=weights)
    assert_close(np.load("out.npy"), expected)


@pytest.mark.parametrize("op", ["max", "blend --blend 0.5", "lp"])
def test_a_plane_masks_every_channel_of_an_image(command, op):
    Image.fromarray(np.arange(24, dtype=np.uint8).reshape(2, 4, 3) + 1).save("in.png")
    np.save("where.npy", np.arange(8).reshape(2, 4) == 1)
    command.succeeds(f"run in.png out.npy --op {op} --kernel 2 --where where.npy --fill-value 99")
    assert np.load("out.npy").tolist() == [[[4, 5, 6], [99, 99, 99]]]


@pytest.mark.parametrize("memory", ["1G", "1K"])
@pytest.mark.parametrize(
    ("options", "text"),
    [
        ("--where in.npy", "where has type float64; it must be bool"),
        ("--where short.npy", "does not broadcast"),
        ("--where absent.npy", "cannot read absent.npy"),
        ("--weights in.npy", "max pooling takes none"),
    ],
)
def test_bad_lines(command, memory, options, text):
    np.save("in.npy", np.ones(400))
    np.save("short.npy", np.ones(399, bool))
    command.fails(f"run in.npy out.npy --kernel 2 --memory {memory} {options}", text)


def test_the_stream_command(rng, tmp_path):
    x, where = rng.random((50_000, 2), np.float32), rng.random(50_000) < 0.5

    def run(where):
        np.save(tmp_path / "where.npy", where)
        line = "-m ndpool stream --channels 2 --op max --kernel 5 --padding 2 --pad-mode edge"
        words = [sys.executable, *line.split(), "--where", tmp_path / "where.npy"]
        return subprocess.run(words, input=x.tobytes(), capture_output=True, timeout=120)

    expected = ndpool.max_pool(x, (5,), None, 2, axes=0, pad_mode="edge", where=where[:, None])
    assert_same(np.frombuffer(run(where).stdout, np.float32), expected.ravel())
    assert b"--where has 9 frames but the input has more" in run(where[:9]).stderr
    assert b"--where has shape (9, 3) and --channels is 2" in run(np.ones((9, 3), bool)).stderr
    assert b"but the input has 50000" in run(np.tile(where, 2)).stderr
