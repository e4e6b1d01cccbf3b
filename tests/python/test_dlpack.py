"""Arrays of libraries that ndpool knows only through DLPack's two methods, such as JAX."""

import ctypes
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ndpool
from helpers import assert_same, block_max


def sample():
    return np.random.default_rng(0).random((10, 38, 3), np.float32)


def pool_blocks(x, **keywords):
    return ndpool.max_pool(x, 2, axes=(0, 1), **keywords)


class Foreign:
    """An array from a library that offers nothing but DLPack's two methods."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Standard(Foreign):
    """Its `from_dlpack` copies, as the array API standard allows."""

    def __array_namespace__(self):
        return types.SimpleNamespace(from_dlpack=lambda x: Standard(np.from_dlpack(x).copy()))


def test_a_library_with_from_dlpack_gets_its_own_kind():
    result = pool_blocks(Standard(sample()[::-1]))
    assert type(result) is Standard
    assert_same(result.array, block_max(sample()[::-1]))


def test_any_other_library_gets_numpy_arrays():
    assert_same(pool_blocks(Foreign(sample())), block_max(sample()))


def test_a_dlpack_out_must_be_writable():
    out = np.zeros_like(block_max(sample()))
    pool_blocks(sample(), out=Foreign(out))
    assert_same(out, block_max(sample()))
    out.flags.writeable = False
    with pytest.raises(ValueError, match="out is read-only"):
        pool_blocks(sample(), out=Foreign(out))


class Legacy(Foreign):
    """From before DLPack 1.0, so its capsules have no flags."""

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def test_a_producer_without_versions_is_read_and_written():
    out = np.zeros_like(block_max(sample()))
    pool_blocks(Legacy(sample()), out=Legacy(out))
    assert_same(out, block_max(sample()))


class FlagsItsCopy(Foreign):
    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options | {"copy": True})


class HidesItsCopy(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.copy().__dlpack__()


@pytest.mark.parametrize("kind", [FlagsItsCopy, HidesItsCopy])
def test_a_producer_that_copies_is_read_but_not_written(kind):
    assert_same(pool_blocks(kind(sample())), block_max(sample()))
    with pytest.raises(ValueError, match=r"out is a .* exports a copy"):
        pool_blocks(sample(), out=kind(block_max(sample())))


def test_a_later_major_version_is_refused():
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )

    class Later(Foreign):
        def __dlpack__(self, **options):
            capsule = self.array.__dlpack__(**options)
            ctypes.c_uint32.from_address(pointer_in(capsule, b"dltensor_versioned")).value = 2
            return capsule

    with pytest.raises(TypeError, match=r"x is exported as DLPack 2\."):
        pool_blocks(Later(sample()))


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
def test_a_jax_array_is_never_written(dtype):
    x, out = jnp.arange(4, dtype=dtype), jnp.zeros(2, dtype)
    assert ndpool.max_pool(x, (2,)).tolist() == [1, 3]
    with pytest.raises(ValueError, match="out is read-only"):
        ndpool.max_pool(x, (2,), out=out)
    assert out.tolist() == [0, 0]


def test_jax_may_narrow_a_result_that_fits():
    x = jnp.arange(4)
    spec = ndpool.Spec("max", (2,), return_indices=True, index_dtype=jnp.int32)
    results = [ndpool.sum_pool(x, (2,)), *ndpool.max_pool(x, (2,), return_indices=True)]
    results += [ndpool.pool(x, spec)[1], ndpool.sum_pool(x.reshape(2, 2)[:0], (2,))]
    assert all(isinstance(each, jax.Array) for each in results)
    assert [each.tolist() for each in results] == [[1, 5], [1, 3], [1, 3], [1, 3], []]


@pytest.mark.parametrize("value", [2**30, -(2**30)])
def test_jax_may_not_narrow_a_sum_that_does_not_fit(value):
    x = jnp.full(4, value, jnp.int32)
    with pytest.raises(ValueError, match=r"narrow it to int32.*jax_enable_x64"):
        ndpool.sum_pool(x, (4,))
    with jax.enable_x64():
        assert ndpool.sum_pool(x, (4,)).tolist() == [4 * value]
    stream = ndpool.Stream(ndpool.Spec("sum", (4,)), 0)
    assert_same(stream.push(x), np.array([4 * value]))


def test_jax_may_not_round_a_float64_result():
    with jax.enable_x64():
        x = jnp.array([0.1, 0.2])
    with pytest.raises(ValueError, match="narrow it to float32"):
        ndpool.max_pool(x, (2,))
