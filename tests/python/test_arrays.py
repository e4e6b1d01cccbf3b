"""Every kind of array is read in place and answered in kind."""

import gc
import sys
import tracemalloc

import numpy as np
import pytest
import torch

import ndpool
from helpers import DTYPES, assert_same, block_max, channels_last


def unaligned(x):
    copy = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


def record_field(x):
    """Its strides are not multiples of the element size."""
    records = np.zeros(x.shape, [("tag", "u1"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


# Each gives an array of the same values that can be written.
ARRANGEMENTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "every_other": lambda x: x.repeat(2, axis=1)[:, ::2],
    "unaligned": unaligned,
    "record_field": record_field,
    "big_endian": lambda x: x.byteswap().view(x.dtype.newbyteorder()),
}


def sample(dtype=np.float32):
    values = np.random.default_rng(0).integers(0, 100, (10, 38, 3))
    return values > 80 if dtype == np.dtype(bool) else values.astype(dtype)


def pool_blocks(x, **keywords):
    return ndpool.max_pool(x, 2, axes=(0, 1), **keywords)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_any_strides_in_and_out(arrangement, dtype):
    arrange, x = ARRANGEMENTS[arrangement], sample(dtype)
    expected = block_max(x)
    source = arrange(x)
    source.flags.writeable = False
    assert_same(pool_blocks(source), expected)
    out = arrange(np.zeros_like(expected))
    assert pool_blocks(x, out=out) is out
    assert out.tobytes() == arrange(expected).tobytes()


def test_a_huge_broadcast_input_is_not_copied():
    x = np.broadcast_to(np.arange(4.0), (10**13, 4))
    assert ndpool.max_pool(x, (1, 2), stride=(10**13, 2)).tolist() == [[1, 3]]


def test_a_strided_input_is_not_copied():
    x = np.zeros((1000, 1000, 2), np.float32)[::-1, :, ::2]
    tracemalloc.start()
    result = pool_blocks(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.nbytes <= peak < 2 * result.nbytes


def test_the_result_is_aligned_writable_and_in_the_order_of_the_input():
    x = channels_last(np.zeros((2, 3, 4, 6), np.float32))
    for result in ndpool.max_pool(x, 2, return_indices=True):
        assert type(result) is np.ndarray
        assert result.flags.writeable
        assert result.ctypes.data % 64 == 0
        assert np.moveaxis(result, 1, -1).flags.c_contiguous


def test_long_long_is_int64():
    assert_same(pool_blocks(sample(np.longlong)), block_max(sample(np.int64)))


@pytest.mark.parametrize(
    "index_dtype", ["int32", "torch.int32", np.int32, np.dtype("i4"), torch.int32]
)
def test_int32_indices(index_dtype):
    spec = ndpool.Spec("min", (2,), return_indices=True, index_dtype=index_dtype)
    assert_same(ndpool.pool(np.array([3.0, 1, 0, 2]), spec)[1], np.array([1, 2], np.int32))


@pytest.mark.parametrize(
    "index_dtype",
    ["not_int32", "int32x", "int640", "a.int32", "uint32", ["int32"], np.int32(7), torch.qint32],
    ids=repr,
)
def test_index_dtype_must_be_one_of_the_two_types(index_dtype):
    with pytest.raises(TypeError, match=r"index_dtype is .*use 'int64' or 'int32'"):
        ndpool.Spec("min", (2,), return_indices=True, index_dtype=index_dtype)


@pytest.mark.parametrize("op", ["avg", "sum", "lp"])
def test_an_empty_axis_pools_to_zeros(op):
    spec = ndpool.Spec(op, output_size=1, axes=0, allow_empty_windows=True)
    assert_same(ndpool.pool(np.zeros((0, 4), "f"), spec), np.zeros((1, 4), "f"))


def test_out_may_take_the_values_or_both():
    x, values, indices = np.array([3.0, 1, 0, 2]), np.zeros(2), np.zeros(2, np.int32)
    assert ndpool.max_pool(x, (2,), return_indices=True, out=values)[0] is values
    assert ndpool.max_pool(x, (2,), return_indices=True, out=(values, indices))[1] is indices
    assert (values.tolist(), indices.tolist()) == ([3, 2], [0, 3])


def test_many_problems_do_not_confuse_the_plan_cache():
    for _ in range(2):
        for length in range(1, 200):
            x = np.arange(2.0 * length)
            for divisor, source in [(1, x[:length]), (2, x[:length]), (1, x[::2])]:
                result = ndpool.avg_pool(source, (length,), divisor_override=divisor)
                assert result.item() == pytest.approx(source.sum() / divisor)


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_no_reference_is_kept(wrap):
    x, out = wrap(sample()), wrap(block_max(sample()))
    counts = sys.getrefcount(x), sys.getrefcount(out)
    pool_blocks(x, out=out)
    with pytest.raises(ValueError, match="out is"):
        pool_blocks(x, out=x)
    assert (sys.getrefcount(x), sys.getrefcount(out)) == counts


@pytest.mark.parametrize("name", [dtype.name for dtype in DTYPES])
def test_a_tensor_gives_a_tensor(name):
    dtype = getattr(torch, name)
    x = torch.from_numpy(sample()).to(dtype).transpose(0, 1)[2:]
    expected = block_max(x.double().numpy())
    result = pool_blocks(x)
    del x
    gc.collect()
    assert (type(result), result.dtype, result.data_ptr() % 64) == (torch.Tensor, dtype, 0)
    assert result.transpose(0, 1).is_contiguous()
    assert_same(result.double().numpy(), expected)


def test_a_tensor_from_a_pytorch_without_dlpacks_c_table():
    class OldTensor(torch.Tensor):
        __dlpack_c_exchange_api__ = None

    result = pool_blocks(torch.from_numpy(sample()).bfloat16().as_subclass(OldTensor))
    assert result.dtype == torch.bfloat16
    assert_same(result.float().numpy(), block_max(sample()))


def test_tensors_and_arrays_mix():
    out = torch.zeros(5, 19, 3)
    assert pool_blocks(sample(), out=out) is out
    assert_same(out.numpy(), block_max(sample()))


def test_an_empty_tensor():
    assert ndpool.max_pool(torch.zeros(0, 3, 4, 4), 2).shape == (0, 3, 2, 2)


def test_a_lazily_negated_tensor_is_read_as_its_values():
    x = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    assert x.is_neg()
    assert ndpool.max_pool(x, (2,)).tolist() == [-2]


def test_a_gradient_is_never_dropped_silently():
    x = torch.nn.Parameter(torch.tensor([1.0, 2.0]))
    with pytest.raises(ValueError, match=r"x requires grad.*x\.detach\(\)"):
        ndpool.max_pool(x, (2,))
    with torch.no_grad():
        assert ndpool.max_pool(x, (2,)).tolist() == [2]
    assert ndpool.pool_backward(x, torch.ones(1), ndpool.Spec("max", (2,))).tolist() == [0, 1]


@pytest.mark.parametrize(
    "x",
    [torch.zeros(4, device="meta"), torch.ones(4).to_sparse(), torch.zeros(4, dtype=torch.cfloat)],
    ids=["meta", "sparse", "complex"],
)
def test_a_tensor_that_cannot_be_read_is_refused(x):
    with pytest.raises(TypeError, match=r"^x "):
        ndpool.max_pool(x, (2,))
