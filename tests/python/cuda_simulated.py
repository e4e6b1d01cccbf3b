"""The package on CUDA arrays, with stand-ins for the driver and the libraries. See test_cuda.py."""

import ctypes

import numpy as np
import pytest

import ndpool
from cuda_stand_ins import CudaArray, CuPyArray, OldTensor, Tensor, simulator, streams, waits

KINDS = pytest.mark.parametrize("kind", [CuPyArray, OldTensor, Tensor])


@pytest.fixture(autouse=True)
def reset():
    streams.clear()
    waits.clear()
    simulator.launch_status = simulator.launches = 0


@pytest.fixture
def x(rng):
    """Channels-last, and whole numbers so that sums are exact."""
    return rng.integers(-50, 50, (2, 12, 14, 8)).astype(np.float32).transpose(0, 3, 1, 2)


def assert_matches(result, expected, kind, device=0):
    assert (result.library, result.device.index) == (kind.library, device)
    assert (result.host.dtype, result.host.strides) == (expected.dtype, expected.strides)
    np.testing.assert_array_equal(result.host, expected)


@KINDS
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "uint8", "int16", "int64"])
@pytest.mark.parametrize("kernel", [2, 9])
def test_results_equal_the_cpus(x, kind, dtype, kernel):
    x = np.abs(x).astype(dtype)
    for function in (ndpool.max_pool, ndpool.avg_pool, ndpool.sum_pool):
        result = function(kind.holding(x, device=1), kernel, 1)
        assert_matches(result, function(x, kernel, 1), kind, device=1)
        assert simulator.last_device == 1


@pytest.mark.parametrize("dtype", ["uint32", "uint64"])
def test_unsigned_integers_keep_their_top_bit(dtype):
    top = np.iinfo(dtype).max
    x = CuPyArray.holding(np.array([top, top - 2, 1, top], dtype))
    assert ndpool.max_pool(x, (2,)).host.tolist() == [top, top]
    assert ndpool.min_pool(x, (2,)).host.tolist() == [top - 2, 1]
    assert ndpool.avg_pool(x, (2,)).host.tolist() == [top - 1, top // 2 + 1]
    assert ndpool.avg_pool(x, (2,), missing=top).host.tolist() == [top - 2, 1]
    assert ndpool.var_pool(x, (2,)).host[0] == 1


@KINDS
@pytest.mark.parametrize("op", ["max", "avg", "lp", "var", "std"])
def test_keywords_masks_and_their_gradients_equal_the_cpus(x, rng, kind, op):
    x[x > 40] = np.nan
    keywords = {"missing": np.nan, "min_count": 5, "fill_value": -1, "pad_mode": ("edge", "wrap")}
    spec = ndpool.Spec(op, 3, 2, 1, dtype=None if op == "max" else "float64", **keywords)
    masks = {"where": rng.random((12, 14)) < 0.8}
    if op == "avg":
        masks["weights"] = rng.random((12, 1))
    on_device = {name: kind.holding(mask) for name, mask in masks.items()}

    expected = ndpool.pool(x, spec, **masks)
    pooled = ndpool.pool(kind.holding(x), spec, **on_device)
    assert pooled.host.dtype == expected.dtype
    assert (expected == -1).any()
    np.testing.assert_allclose(pooled.host, expected, rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(
        ndpool.pool_backward(kind.holding(x), pooled, spec, **on_device).host,
        ndpool.pool_backward(x, expected, spec, **masks),
        rtol=1e-6,
        atol=1e-9,
    )


@KINDS
def test_indices_gradients_and_unpooling(x, kind):
    spec = ndpool.Spec("max", kernel=3, stride=2, padding=1, return_indices=True)

    def everything(x):
        values, indices = ndpool.pool(x, spec)
        unpooled = ndpool.max_unpool(values, indices, (12, 14))
        yield from (values, indices, unpooled, ndpool.max_unpool_backward(x, indices))
        yield ndpool.pool_backward(x, values, spec)
        yield ndpool.pool_backward((2, 8, 12, 14), values, spec, indices=indices)

    for result, expected in zip(everything(kind.holding(x)), everything(x), strict=True):
        assert_matches(result, expected, kind)


@KINDS
def test_views_are_read_and_written_in_place(x, kind):
    view, out = kind.holding(x), kind.holding(np.zeros((2, 4, 6, 14), np.float32))
    whole = out.host
    view.host, out.host = view.host[:, ::2, ::-1], whole[..., ::2]
    assert ndpool.max_pool(view, 2, out=out) is out
    np.testing.assert_array_equal(whole[..., ::2], ndpool.max_pool(x[:, ::2, ::-1], 2))
    assert not whole[..., 1::2].any()


@KINDS
@pytest.mark.parametrize("stream", [0, 0x7000])
def test_work_goes_on_the_current_stream_and_no_other_waits(x, kind, stream):
    streams.update(torch=0x9000, cupy=0x9000)
    streams[kind.library] = stream
    ndpool.lp_pool(kind.holding(x), 9, 1)  # It takes a pass for each axis.
    assert (simulator.launches, simulator.last_stream or 0, waits) == (2, stream, [])


def test_a_negative_stride_that_was_divided_as_unsigned_is_understood(x):
    class Unsigned(CuPyArray):
        def exported(self):
            capsule, tensor = super().exported()
            strides = ctypes.POINTER(ctypes.c_int64).from_address(tensor + 32)
            strides[2] = self.host.strides[2] % 2**64 // 4
            return capsule, tensor

    view = Unsigned.holding(x)
    view.host = view.host[:, :, ::-1]
    assert_matches(ndpool.max_pool(view, 2), ndpool.max_pool(x[:, :, ::-1], 2), CuPyArray)


def test_two_libraries_streams_wait_for_each_other(x):
    streams.update(torch=0x7000, cupy=0)
    out = CuPyArray.holding(np.zeros((2, 8, 6, 7), np.float32))
    ndpool.max_pool(Tensor.holding(x), 2, out=out)
    assert (simulator.last_stream, waits) == (0x7000, [("cupy", 0x7000), ("torch", 1)])
    np.testing.assert_array_equal(out.host, ndpool.max_pool(x, 2))


def test_cupys_per_thread_stream_waits_for_pytorch(x):
    streams.update(torch=0x7000, cupy=2)
    out = Tensor.holding(np.zeros((2, 8, 6, 7), np.float32))
    ndpool.max_pool(CuPyArray.holding(x), 2, out=out)
    assert (simulator.last_stream, waits) == (2, [("torch", 1), ("cupy", 0x7000)])


def test_one_layout_has_a_plan_for_each_device(x):
    spec = ndpool.Spec("max", kernel=2)
    assert "cuda" not in spec.describe(x)
    for device in (0, 1):
        described = spec.describe(Tensor.holding(x, device))
        assert described == f"max: packed_max_k2s2_float32 [cuda:{device}]"


def test_mixed_devices_are_refused(x):
    pooled = ndpool.max_pool(x, 2)
    with pytest.raises(ValueError, match="out is on the CPU but x is on cuda:0; move"):
        ndpool.max_pool(Tensor.holding(x), 2, out=pooled)
    with pytest.raises(ValueError, match="out is on cuda:1 but x is on cuda:0; move"):
        ndpool.max_pool(Tensor.holding(x), 2, out=Tensor.holding(pooled, 1))
    with pytest.raises(ValueError, match="grad_output is on cuda:0 but x is on the CPU; move"):
        ndpool.pool_backward(x, CuPyArray.holding(pooled), ndpool.Spec("max", kernel=2))
    with pytest.raises(ValueError, match="where is on the CPU but x is on cuda:0; move"):
        ndpool.max_pool(Tensor.holding(x), 2, where=x > 0)
    assert simulator.launches == 0


def test_what_has_no_cuda_path_is_refused(x):
    with pytest.raises(TypeError, match=r"torch.from_dlpack\(x\)"):
        ndpool.max_pool(CudaArray.holding(x), 2)
    with pytest.raises(ValueError, match="chunk is on cuda:0, but this works on the CPU only"):
        ndpool.Stream(ndpool.Spec("max", kernel=2), 3).push(Tensor.holding(x))


@pytest.mark.parametrize("op", ["quantile", "median", "mode"])
def test_what_has_no_cuda_kernels_is_refused_by_name(x, op):
    with pytest.raises(ValueError, match=f"op is {op}, which has no CUDA kernels; pool on the CPU"):
        ndpool.pool(Tensor.holding(x), ndpool.Spec(op, 2))
    assert simulator.launches == 0


def test_a_failed_launch_is_a_runtime_error(x):
    simulator.launch_status = 719
    with pytest.raises(RuntimeError, match="on cuda:0 failed with CUDA error 719"):
        ndpool.max_pool(Tensor.holding(x), 2)
