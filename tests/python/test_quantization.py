"""`Quantization` in Python and on the command line. tests/engine compares it with the oracle."""

import pickle
from functools import partial

import dask.array as da
import numpy as np
import pytest
import torch
import xarray as xr

import ndpool
import ndpool.torch
from helpers import assert_same
from ndpool import Quantization, Spec

# PyTorch has deprecated its quantised tensors.
pytestmark = pytest.mark.filterwarnings("ignore:.*quantized tensor creation:UserWarning")

HALVING = Quantization(0.5, 131, 1.0, 7)


@pytest.fixture
def x(rng):
    return rng.integers(0, 256, (2, 40, 9, 12), np.uint8)


def by_way_of_floats(function, x, **keywords):
    """With HALVING. Every float on the way is exact or far from a half."""
    real = function((x.astype(np.float64) - 131) * 0.5, **keywords)
    return (np.rint(real) + 7).clip(0, 255).astype(np.uint8)


def test_it_is_a_value():
    given = Quantization(np.float32(0.1), np.int8(-3), output_zero_point=0, rounding="half_away")
    assert (given.scale, given.zero_point) == (float(np.float32(0.1)), -3)
    assert (given.output_scale, given.output_zero_point, given.rounding) == (None, 0, "half_away")
    assert given not in (Quantization(given.scale, -3), None)
    spec = Spec("avg", 2, quantization=given)
    assert (spec.quantization, Spec("avg", 2).quantization) == (given, None)
    assert spec != Spec("avg", 2)
    for value in (given, spec, HALVING):
        for copy in (pickle.loads(pickle.dumps(value)), eval(repr(value), vars(ndpool))):
            assert (copy, hash(copy)) == (value, hash(value))
    assert b"_core" not in pickle.dumps(spec)
    with pytest.raises(AttributeError):
        given.scale = 2


@pytest.mark.parametrize(
    "function",
    [
        partial(ndpool.avg_pool, kernel=3, stride=2, padding=1, ceil_mode=True),
        partial(ndpool.avg_pool, kernel=2, padding=1, pad_mode="constant"),
        partial(ndpool.avg_pool, kernel=2, weights=np.arange(12) % 3 + 1),
        partial(ndpool.max_pool, kernel=2, padding=1, pad_mode="constant"),
        partial(ndpool.min_pool, kernel=3, stride=1, padding="same", pad_mode="wrap"),
        partial(ndpool.adaptive_avg_pool, output_size=(4, 5)),
        partial(ndpool.adaptive_max_pool, output_size=(4, 5)),
        partial(ndpool.global_avg_pool, where=np.arange(12) < 5),
        partial(ndpool.global_max_pool, axes=1),
        lambda x, **keywords: ndpool.pyramid(x, 2, 3, axes=(2, 3), **keywords)[1],
    ],
)
def test_each_function_pools_the_real_numbers(x, function):
    assert_same(function(x, quantization=HALVING), by_way_of_floats(function, x))


def test_streams_dask_and_masked_arrays(x):
    spec = Spec("avg", 3, 2, 1, quantization=HALVING)
    expected = ndpool.pool(x, spec)
    stream = ndpool.Stream(spec, 3)
    parts = [stream.push(chunk) for chunk in np.split(x, 4, 3)]
    assert_same(np.concatenate([*parts, stream.flush()], 3), expected)
    assert_same(ndpool.pool(da.from_array(x, chunks=(1, 20, 4, 5)), spec).compute(), expected)
    lazy = da.from_array(x)
    assert (
        ndpool.pool(lazy, spec).name
        != ndpool.avg_pool(lazy, 3, 2, 1, quantization=Quantization(0.5, 131)).name
    )
    masked = ndpool.pool(np.ma.masked_less(x, 200), spec)
    assert_same(masked.data, ndpool.pool(x, spec, where=x >= 200))
    assert masked.mask.any()
    assert (masked.data[masked.mask] == 7).all()


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: Quantization(0, 0), ValueError, "scale is 0"),
        (lambda: Quantization(1, 0, np.nan), ValueError, "output_scale is nan"),
        (lambda: Quantization(1, 300), ValueError, "zero_point is 300"),
        (lambda: Quantization(1, 0.5), TypeError, "zero_point is 0.5"),
        (lambda: Quantization(None, 0), TypeError, "scale is None"),
        (lambda: Quantization(1, 0, rounding="up"), ValueError, "half_away"),
        (lambda: Spec("avg", 2, quantization=(1, 0)), TypeError, "use an ndpool.Quantization"),
        (lambda: Spec("median", 2, quantization=HALVING), ValueError, "only avg, max and min"),
        (lambda: ndpool.avg_pool(np.ones(2), (2,), quantization=HALVING), TypeError, "float64"),
        (
            lambda: ndpool.max_pool(np.ones(2, "i1"), (2,), quantization=HALVING),
            ValueError,
            "-128 to 127",
        ),
        (
            lambda: ndpool.pool_backward((2,), np.ones(1), Spec("avg", (2,), quantization=HALVING)),
            ValueError,
            "no gradient",
        ),
    ],
)
def test_refusals(call, kind, text):
    with pytest.raises(kind, match=text):
        call()


def quantised(integers, scale, zero_point):
    return torch._make_per_tensor_quantized_tensor(torch.from_numpy(integers), scale, zero_point)


@pytest.mark.parametrize(("dtype", "zero_point"), [("uint8", 131), ("uint8", 0), ("int8", -6)])
def test_pytorch_tensors_give_what_pytorch_does(x, dtype, zero_point):
    tensor = quantised(x.view(dtype), 0.25, zero_point).contiguous(
        memory_format=torch.channels_last
    )
    theirs = torch.nn.functional
    for ours, expected in [
        (ndpool.avg_pool(tensor, 2), theirs.avg_pool2d(tensor, 2)),
        (ndpool.avg_pool(tensor, 3, 2, 1), theirs.avg_pool2d(tensor, 3, 2, 1)),
        (ndpool.max_pool(tensor, 3, 2, 1), theirs.max_pool2d(tensor, 3, 2, 1)),
        (
            ndpool.pyramid(tensor[:, :, :8], 2, 2, "max", axes=(2, 3))[1],
            theirs.max_pool2d(tensor, 4),
        ),
    ]:
        assert (ours.dtype, ours.q_scale(), ours.q_zero_point()) == (tensor.dtype, 0.25, zero_point)
        assert ours.is_contiguous(memory_format=torch.channels_last)
        assert_same(ours.int_repr().numpy(), expected.int_repr().numpy())


def test_pytorch_tensors_are_requantised(x):
    tensor, part = quantised(x, 0.5, 131)[1:, ::3, 1:], x[1:, ::3, 1:]
    expected, positions = ndpool.max_pool(part, 2, return_indices=True, quantization=HALVING)
    values, indices = ndpool.max_pool(tensor, 2, return_indices=True, quantization=HALVING)
    out = quantised(np.zeros_like(expected), 1.0, 7)
    assert ndpool.max_pool(tensor, 2, out=out) is out
    for result in (values, out):
        assert (result.q_scale(), result.q_zero_point()) == (1.0, 7)
        assert_same(result.int_repr().numpy(), expected)
    assert_same(indices.numpy(), positions)


def test_pytorch_tensors_that_are_refused(x):
    tensor = quantised(x, 0.5, 130)
    with pytest.raises(ValueError, match=r"x has the scale 0\.5 and the zero point 130"):
        ndpool.avg_pool(tensor, 2, quantization=HALVING)
    with pytest.raises(TypeError, match="out is not"):
        ndpool.avg_pool(tensor, 2, out=torch.empty(2, 40, 4, 6, dtype=torch.uint8))
    with pytest.raises(TypeError, match="sum pooling does not take"):
        ndpool.sum_pool(tensor, 2)
    for refuses in (
        lambda: ndpool.segment_pool(tensor, "max", [0, 1]),
        lambda: ndpool.roi_pool(tensor, [[0, 0, 0, 1, 1]], 1),
        lambda: ndpool.torch.pool(tensor, ndpool.Spec("max", 2)),
    ):
        with pytest.raises(TypeError, match=r"x is a quantised tensor.*x\.dequantize\(\)"):
            refuses()
    scales, zeros = torch.ones(2), torch.zeros(2, dtype=torch.int64)
    for other in (
        torch.quantize_per_channel(torch.ones(2, 1, 4), scales, zeros, 0, torch.qint8),
        torch.quantize_per_tensor(torch.ones(2, 1, 4), 1.0, 0, torch.qint32),
    ):
        with pytest.raises(TypeError, match="one scale for the whole tensor"):
            ndpool.max_pool(other, 2)


def test_the_command_line(command, x):
    np.save("in.npy", x)
    line = "run in.npy out.npy --op avg --kernel 2 --padding 1 --quantization"
    command.succeeds(f"{line} 0.5,131,1,7,half-away")
    given = Quantization(0.5, 131, 1, 7, "half_away")
    assert_same(np.load("out.npy"), ndpool.avg_pool(x, 2, padding=1, quantization=given))
    command.fails(f"{line} 0.5", "SCALE,ZERO_POINT")
    command.fails(f"{line} 0.5,1.5", "zero_point is 1.5")
    command.fails(f"{line} 0.5,-1", "uint8 cannot hold")


def test_what_a_file_declares(command):
    cells = np.array([4, 6, 8, 8, 1, 8], np.uint8)
    xr.Dataset({"a": ("t", cells, {"_FillValue": np.uint8(8)})}).to_netcdf("holes.nc")
    options = "--op max --kernel t=2 --quantization 1,2,0.5,0"
    command.succeeds(f"run holes.nc out.nc {options}")
    # The first result equals IN's fill value, and must not become a hole.
    assert xr.load_dataset("out.nc").a.fillna(-1).values.tolist() == [8, -1, 0]
    xr.Dataset({"a": ("t", cells, {"scale_factor": 0.5})}).to_netcdf("packed.nc")
    command.fails(f"run packed.nc other.nc {options}", "declares its own scale")
