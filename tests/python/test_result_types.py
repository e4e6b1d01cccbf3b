"""`dtype=`, and the results of uint32 and uint64."""

import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import ndpool
from helpers import DTYPES, FLOATS, assert_close, assert_same, blocks
from ndpool import Spec

REFERENCES = {
    "avg": np.mean,
    "sum": np.sum,
    "lp": lambda cells, axes: np.sqrt(np.sum(cells**2, axes)),
    "var": np.var,
    "std": np.std,
}
each_op = pytest.mark.parametrize("op", REFERENCES)
each_result_type = pytest.mark.parametrize("dtype", ["float32", "float64"])


@each_op
@each_result_type
def test_any_input_gives_the_type_asked_for(rng, op, dtype):
    for given in DTYPES:
        values = rng.random((9, 36, 2)) * (2 if given.kind == "b" else 120)
        x = (values if given in FLOATS else values.astype(int)).astype(given)
        result = getattr(ndpool, f"{op}_pool")(x, 3, axes=(0, 1), dtype=dtype)
        assert result.dtype == dtype
        assert_close(result, REFERENCES[op](blocks(x.astype(np.float64), 3), (1, 3)))


def test_adaptive_and_global_averages_take_it():
    x = np.array([[[1, 2, 2, 2]]], np.uint8)
    assert_same(ndpool.adaptive_avg_pool(x, 2, dtype="float32"), np.array([[[1.5, 2]]], "f4"))
    assert_same(ndpool.global_avg_pool(x, dtype=float), np.array([[[1.75]]]))


def test_nothing_is_rounded_on_the_way():
    assert ndpool.sum_pool(np.array([2**24, 1], "f4"), (2,), dtype=float).item() == 2**24 + 1
    assert ndpool.sum_pool(np.full(4, 60000, "f2"), (4,), dtype="float32").item() == 240000
    assert ndpool.sum_pool(np.full(4, 2**63, "u8"), (4,), dtype=float).item() == 2.0**65
    assert ndpool.sum_pool(np.array([2**62 + 1, -(2**62)]), (2,), dtype="float32").item() == 1
    assert ndpool.sum_pool(np.array([2.0**40 + 1, -(2.0**40)]), (2,), dtype="float32").item() == 1


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        *(("float32", each) for each in (np.float32, np.dtype("f4"), torch.float32, jnp.float32)),
        *(("float64", each) for each in (float, np.double, np.dtype(">f8"), torch.double)),
    ],
    ids=str,
)
def test_spellings(name, spelling):
    spec = Spec("avg", 2, dtype=spelling)
    assert (spec, spec.dtype) == (Spec("avg", 2, dtype=name), name)


def test_out_must_have_the_type_asked_for():
    x, out = np.arange(4), np.zeros(2, np.float32)
    assert ndpool.avg_pool(x, (2,), dtype="float32", out=out).tolist() == [0.5, 2.5]
    with pytest.raises(ValueError, match=r"out is float32 .* but the result is float64"):
        ndpool.avg_pool(x, (2,), dtype="float64", out=out)


@each_op
@pytest.mark.parametrize(
    ("given", "dtype"), [("float16", "float32"), ("float32", "float64"), ("float64", "float32")]
)
def test_a_gradient_has_the_type_of_the_input(rng, op, given, dtype):
    x = rng.standard_normal((3, 20)).astype(given)
    grad_output = rng.standard_normal((3, 9)).astype(dtype)
    spec = Spec(op, (4,), 2, dtype=dtype)
    gradient = ndpool.pool_backward(x, grad_output, spec)
    assert gradient.dtype == given
    expected = ndpool.pool_backward(x.astype("f8"), grad_output.astype("f8"), Spec(op, (4,), 2))
    assert_close(gradient.astype(min(given, dtype)), expected, scale=1)
    with pytest.raises(ValueError, match=f"grad_output has type {given}; it must be {dtype}"):
        ndpool.pool_backward(x, grad_output.astype(given), spec)


def test_out_tells_the_type_of_an_input_that_is_given_by_its_shape():
    spec, out = Spec("avg", (2,), dtype="float32"), np.zeros(4, np.float16)
    grad_output = np.array([2, 4], np.float32)
    assert_same(ndpool.pool_backward((4,), grad_output, spec), np.array([1, 1, 2, 2], "f4"))
    assert ndpool.pool_backward((4,), grad_output, spec, out=out).tolist() == [1, 1, 2, 2]


@each_result_type
def test_streams_and_dask_know_the_type_before_any_data(dtype):
    spec = Spec("avg", (2,), dtype=dtype)
    assert ndpool.Stream(spec, 0).flush().dtype == dtype
    assert ndpool.Stream(spec, 0).push(np.empty(0, bool)).dtype == dtype
    assert ndpool.pool(da.ones(8, dtype=np.uint8, chunks=3), spec).dtype == dtype


def test_a_tensor_of_integers_gives_a_tensor_of_floats():
    x = torch.tensor([1, 2, 4, 8], dtype=torch.uint8)
    variance, mean = ndpool.var_pool(x, (2,)), ndpool.avg_pool(x, (2,), dtype=torch.float32)
    assert (variance.dtype, variance.tolist()) == (torch.float64, [0.25, 4])
    assert (mean.dtype, mean.tolist()) == (torch.float32, [1.5, 6])


def test_jax_may_not_round_the_variance_of_integers():
    x, expected = jnp.array([0, 0, 1]), np.array([2 / 9])
    with pytest.raises(ValueError, match=r"narrow it to float32.*jax_enable_x64"):
        ndpool.var_pool(x, (3,))
    assert_close(ndpool.Stream(Spec("var", (3,)), 0).push(x), expected)
    result = ndpool.var_pool(x, (3,), dtype="float32")
    assert isinstance(result, jax.Array)
    assert_close(np.asarray(result), expected)


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64, np.ulonglong])
def test_unsigned_values_above_the_sign_bit(rng, dtype):
    x = rng.integers(0, np.iinfo(dtype).max, (50, 4), np.dtype(dtype).name).astype(dtype)
    for op in ("max", "min"):
        values, indices = ndpool.pool(x, Spec(op, (4,), return_indices=True))
        assert_same(values, getattr(x, op)(1, keepdims=True))
        assert_same(indices, getattr(x, f"arg{op}")(1, keepdims=True))
    sums = x.astype(object).sum(1, keepdims=True)
    sum_type = np.int64 if dtype == np.uint32 else np.uint64
    assert_same(ndpool.sum_pool(x, (4,)), (sums % 2**64).astype(sum_type))
    # Adding 1, and 1 more below an odd quotient, rounds quarters half to even.
    assert_same(ndpool.avg_pool(x, (4,)), ((sums + 1 + sums // 4 % 2) // 4).astype(dtype))


@pytest.mark.parametrize("memory", ["1G", "1K"])
@pytest.mark.parametrize("option", ["--dtype", "--result-dtype"])
def test_the_command_gives_the_share_of_a_mask(command, rng, option, memory):
    x = rng.random((40, 64)) < 0.3
    np.save("in.npy", x)
    command.succeeds(f"run in.npy out.npy --op avg --kernel 4,4 {option} float32 --memory {memory}")
    assert_same(np.load("out.npy"), blocks(x, 4).mean((1, 3), dtype=np.float32))


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ("--dtype float32", "the result of max pooling has the input's type"),
        ("--op avg --dtype int32", "dtype is int32; use float32 or float64"),
        ("--op avg --dtype real", "dtype is 'real'; use 'float32' or 'float64'"),
        ("--op avg --ddof 1", "ddof is 1, which avg pooling does not use"),
        ("--op var --ddof -1", "ddof is -1; it must be at least 0"),
        ("--op var --indices winners.npy", "which var pooling does not use"),
    ],
)
def test_the_command_refuses(command, options, text):
    np.save("in.npy", np.arange(4))
    command.fails(f"run in.npy out.npy --kernel 2 {options}", text)
