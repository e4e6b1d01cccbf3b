"""`pad_mode` and `pad_value`, against `numpy.pad`, SciPy and PyTorch."""

import dask.array as da
import numpy as np
import pytest
import torch
import zarr
from PIL import Image
from scipy import ndimage

import ndpool
from definitions import OWN_KEYWORDS, PAD_MODES, STATISTICS, pooled, spec_of, streamed
from helpers import LAYOUTS, assert_close, assert_same
from ndpool import Spec

SCIPY_NAMES = dict(
    zip(PAD_MODES, ["constant", "nearest", "mirror", "reflect", "wrap"], strict=True)
)
MIXED_MODES = [(None, "wrap"), ("reflect", "constant"), ("constant", None), ("wrap", "edge")]
each_mode = pytest.mark.parametrize("mode", PAD_MODES)
each_mix = pytest.mark.parametrize("mode", PAD_MODES + MIXED_MODES, ids=str)


def padded_by(mode, value=7):
    return {"pad_mode": mode} | ({"pad_value": value} if "constant" in mode else {})


@pytest.mark.parametrize("op", STATISTICS)
@each_mix
@pytest.mark.parametrize("window", [((3, 3), 1, 1), ((4, 9), 3, 8)], ids=["short", "past the axis"])
def test_against_numpy_pad(rng, op, mode, window):
    x = rng.integers(1, 10, (2, 5, 7)).astype(np.float32)
    function = getattr(ndpool, f"{op}_pool")
    result = function(x, *window, **OWN_KEYWORDS.get(op, {}), **padded_by(mode), min_count=1)
    assert_close(result, pooled(op, x, window, **padded_by(mode)).filled(np.nan), scale=1)


@each_mode
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("size", [(3, 3), (4, 15)], ids=str)
def test_against_scipy(rng, mode, layout, size):
    x = LAYOUTS[layout](rng.standard_normal((1, 3, 40, 70)))
    ours = {"stride": 1, "padding": "same_lower", **padded_by(mode, 0.5)}
    theirs = {"size": (1, 1, *size), "mode": SCIPY_NAMES[mode], "cval": 0.5}
    assert_same(ndpool.max_pool(x, size, **ours), ndimage.maximum_filter(x, **theirs))
    assert_same(ndpool.min_pool(x, size, **ours), ndimage.minimum_filter(x, **theirs))
    assert_close(ndpool.avg_pool(x, size, **ours), ndimage.uniform_filter(x, **theirs), scale=10)


@each_mode
def test_a_padded_cell_is_missing_if_its_source_is(rng, mode):
    x = rng.integers(0, 3, (6, 9)).astype(np.float64)
    result = ndpool.avg_pool(x, (3, 3), 1, 2, **padded_by(mode, 0), missing=0, min_count=4)
    expected = pooled("avg", x, ((3, 3), 1, 2), pad_mode=mode, where=x != 0, min_count=4)
    assert_close(result, expected.filled(0))


def test_an_index_is_the_sources_and_a_constant_has_none():
    def indices(**keywords):
        x = np.array([5, 1, 2, 5])
        return ndpool.max_pool(x, (2,), 1, 1, return_indices=True, **keywords)[1].tolist()

    assert indices(pad_mode="wrap") == [0, 0, 2, 3, 0]
    assert indices(pad_mode="constant", pad_value=5) == [0, 0, 2, 3, 3]
    assert indices(pad_mode="constant", pad_value=6) == [-1, 0, 2, 3, -1]


@pytest.mark.parametrize("op", ["max", "avg", "lp", "var", "median"])
@each_mode
def test_gradients_against_autograd(rng, op, mode):
    x = rng.standard_normal(9)
    spec = spec_of(op, (5,), 2, 3, **padded_by(mode, 0.25))
    grad_output = rng.standard_normal(spec.output_shape(x.shape))
    leaf = torch.tensor(x, requires_grad=True)
    sources = np.pad(np.arange(1, 10), 3, mode)
    cells = torch.cat([torch.tensor([0.25], dtype=leaf.dtype), leaf])[sources].unfold(0, 5, 2)
    results = {
        "max": cells.max(1).values,
        "avg": cells.mean(1),
        "lp": cells.norm(3, 1),
        "var": cells.var(1, correction=0),
        "median": cells.median(1).values,
    }
    results[op].backward(torch.tensor(grad_output))
    assert_close(ndpool.pool_backward(x, grad_output, spec), leaf.grad.numpy(), scale=100)


@pytest.mark.parametrize("op", ["max", "avg", "median"])
@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_streams(rng, op, mode):
    x = rng.standard_normal((6, 50))
    spec = Spec(op, (3, 9), 2, (2, 6), **padded_by(("wrap", mode)))
    result = streamed(ndpool.Stream(spec, 1), [1, 2, 2, 9, 49], x)
    assert_close(result, ndpool.pool(x, spec), scale=10)


def test_a_stream_cannot_wrap_its_own_axis():
    with pytest.raises(ValueError, match="wrap"):
        ndpool.Stream(Spec("max", (3,), 1, 1, pad_mode="wrap"), 0).push(np.ones(8))


@each_mix
@pytest.mark.parametrize("op", ["max", "avg", "mode"])
@pytest.mark.parametrize(
    "window",
    [((3, 5), 2, (1, 2)), ((40, 3), (30, 2), (29, 1)), ((2, 30), (1, 30), (0, 3))],
    ids=str,
)
def test_dask(rng, mode, op, window):
    x = rng.integers(0, 9, (13, 30)).astype(np.float64)
    spec = Spec(op, *window, **padded_by(mode), return_indices=op == "max")
    lazy, expected = ndpool.pool(da.from_array(x, chunks=(5, 4)), spec), ndpool.pool(x, spec)
    assert_close(np.array(da.compute(lazy, scheduler="synchronous")[0], float), np.array(expected))


@each_mix
@pytest.mark.parametrize("source", ["in.npy", "in.zarr"])
def test_the_command_in_tiles(command, rng, mode, source):
    x = rng.integers(0, 999, (50, 70)).astype(np.int32)
    np.save("in.npy", x)
    zarr.create_array("in.zarr", data=x, chunks=(25, 35))
    names = mode if isinstance(mode, str) else ",".join(map(str, mode))
    command.succeeds(
        f"run {source} out.npy --op sum --kernel 5,4 --stride 2 --padding 3 --memory 64K "
        f"--pad-mode {names} {'--pad-value -7' if 'constant' in mode else ''}"
    )
    assert_same(np.load("out.npy"), ndpool.sum_pool(x, (5, 4), 2, 3, **padded_by(mode, -7)))


def test_a_blend_of_an_image_takes_a_pad_value(command):
    Image.new("L", (2, 2), 10).save("in.png")
    line = "run in.png out.npy --op blend --blend 0.5 --kernel 2 --padding 1 --pad-mode constant"
    command.succeeds(f"{line} --pad-value 90")
    assert_same(np.load("out.npy"), np.full((2, 2), 80, np.uint8))
    command.fails(f"{line} --pad-value 256", "pad_value is 256, which uint8 cannot hold")


@pytest.mark.parametrize(
    ("keywords", "kind", "text"),
    [
        ({"pad_mode": "mirror"}, ValueError, "pad_mode is 'mirror'; use one of 'constant', 'edge'"),
        ({"pad_mode": 3}, TypeError, "pad_mode is 3"),
        ({"pad_mode": ()}, ValueError, "pad_mode has 0 entries"),
        ({"pad_mode": ["edge"] * 9}, ValueError, "pad_mode has 9 entries"),
        ({"pad_mode": ["edge"] * 2}, ValueError, "pad_mode"),
        ({"pad_value": 1}, ValueError, "pad_value is 1, but pad_mode is none"),
        ({"pad_mode": "edge", "pad_value": 1}, ValueError, "pad_value is 1, but pad_mode is edge"),
        ({"pad_mode": "constant", "pad_value": -1}, ValueError, "which uint8 cannot hold"),
        ({"pad_mode": "constant", "pad_value": np.nan}, ValueError, "which uint8 cannot hold"),
        ({"pad_mode": "constant", "pad_value": "0"}, TypeError, "pad_value is '0'"),
    ],
    ids=str,
)
def test_bad_input_is_refused_and_nothing_is_written(keywords, kind, text):
    out = np.full(3, 7, np.uint8)
    with pytest.raises(kind, match=text):
        ndpool.max_pool(np.ones(4, np.uint8), (2,), padding=1, out=out, **keywords)
    assert out.tolist() == [7, 7, 7]


def test_an_empty_axis_takes_only_a_constant():
    assert ndpool.max_pool(np.ones(0), (2,), padding=1, **padded_by("constant")).tolist() == [7]
    with pytest.raises(ValueError, match="reflect"):
        ndpool.max_pool(np.ones(0), (2,), padding=1, pad_mode="reflect")
