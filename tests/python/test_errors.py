import re

import numpy as np
import pytest

import ndpool
from ndpool import Spec

X = np.zeros((1, 2, 6, 6), np.float32)
POOLED = np.zeros((1, 2, 3, 3), np.float32)
INDICES = np.zeros(POOLED.shape, np.int64)


def raises(kind, text):
    return pytest.raises(kind, match=re.escape(text))


@pytest.mark.parametrize(
    ("keywords", "kind", "text"),
    [
        ({"op": "mean"}, ValueError, "op is 'mean'; use one of 'max', 'min', 'avg'"),
        ({"op": None}, TypeError, "op is None"),
        ({"op": "\x1b[2J"}, ValueError, r"op is '\x1b[2J'"),
        ({"op": "\udc80"}, ValueError, "op is"),
        ({"kernel": None}, ValueError, "kernel and output_size are both unset"),
        ({"kernel": 0}, ValueError, "kernel is 0"),
        ({"kernel": (2, -1)}, ValueError, "kernel is (2, -1)"),
        ({"kernel": ()}, ValueError, "kernel is ()"),
        ({"kernel": 2.0}, TypeError, "kernel is 2.0; use an int"),
        ({"kernel": True}, TypeError, "kernel is True"),
        ({"kernel": "3"}, TypeError, "kernel is '3'"),
        ({"kernel": {2, 3}}, TypeError, "kernel is {2, 3}"),
        ({"kernel": ((2, 2),)}, TypeError, "kernel is ((2, 2),)"),
        ({"kernel": 2**64}, ValueError, "kernel is 18446744073709551616, which overflows"),
        ({"kernel": (2, -(2**63))}, ValueError, "overflows"),
        ({"kernel": range(10**12)}, ValueError, "the limit is 8"),
        ({"kernel": 2**40, "dilation": 2**40}, ValueError, "span"),
        ({"output_size": 2}, ValueError, "kernel is 2 and output_size is 2"),
        ({"stride": 0}, ValueError, "stride is 0"),
        ({"stride": (1, None)}, TypeError, "stride is (1, None)"),
        ({"kernel": (2, 2), "stride": (1, 1, 1)}, ValueError, "stride is (1, 1, 1) but 2 axes"),
        ({"dilation": -1}, ValueError, "dilation is -1"),
        ({"padding": -1}, ValueError, "padding is -1"),
        ({"padding": "full"}, ValueError, "padding is 'full'; use one of 'valid'"),
        ({"padding": [(1, 1, 1)]}, ValueError, "padding is [(1, 1, 1)]"),
        ({"padding": None}, TypeError, "padding is None"),
        ({"axes": ()}, ValueError, "axes is ()"),
        ({"ceil_mode": "false"}, TypeError, "ceil_mode is 'false'; use True or False"),
        ({"ceil_mode": True, "rounding": "floor"}, ValueError, "give only one"),
        ({"count_include_pad": False, "divisor": "kernel"}, ValueError, "give only one"),
        ({"divisor": "constant"}, ValueError, "divisor_override is None"),
        ({"max_rank": 2**32}, ValueError, "max_rank is 4294967296"),
        ({"divisor_override": 0}, ValueError, "divisor_override"),
        ({"divisor_override": 1.5}, TypeError, "divisor_override is 1.5"),
        ({"op": "sum", "divisor_override": 2}, ValueError, "which sum pooling does not use"),
        ({"return_indices": True}, ValueError, "which avg pooling does not use"),
        ({"p": 3}, ValueError, "p is 3, which avg pooling does not use"),
        ({"blend": 0.5}, ValueError, "blend is 0.5, which avg pooling does not use"),
        ({"op": "lp", "p": 0}, ValueError, "p is 0"),
        ({"op": "lp", "p": float("inf")}, ValueError, "p is inf"),
        ({"op": "lp", "p": 10**400}, ValueError, "p is 1000"),
        ({"op": "lp", "p": "2"}, TypeError, "p is '2'"),
        ({"op": "blend"}, ValueError, "blend is not given"),
        ({"op": "blend", "blend": 1.5}, ValueError, "blend is 1.5"),
        ({"op": "blend", "blend": float("nan")}, ValueError, "blend is nan"),
        ({"op": "var", "ddof": -1}, ValueError, "ddof is -1; it must be at least 0"),
        ({"op": "var", "ddof": 0.5}, TypeError, "ddof is 0.5; use an int"),
        ({"op": "std", "ddof": None}, TypeError, "ddof is None"),
        ({"op": "std", "divisor_override": 2}, ValueError, "which std pooling does not use"),
        ({"op": "var", "return_indices": True}, ValueError, "which var pooling does not use"),
        ({"ddof": 1}, ValueError, "ddof is 1, which avg pooling does not use"),
        ({"dtype": np.float16}, TypeError, "dtype is float16; use float32 or float64"),
        ({"dtype": int}, TypeError, "dtype is <class 'int'>; use 'float32' or 'float64'"),
        ({"dtype": "float"}, TypeError, "dtype is 'float'; use 'float32' or 'float64'"),
        ({"op": "max", "dtype": "float32"}, ValueError, "max pooling has the input's type"),
        ({"op": "blend", "blend": 1, "dtype": float}, ValueError, "has the input's type"),
        ({"op": "max", "index_dtype": np.uint32}, TypeError, "index_dtype is"),
    ],
    ids=ascii,
)
def test_a_bad_spec_is_refused(keywords, kind, text):
    with raises(kind, text):
        Spec(**{"op": "avg", "kernel": 2, **keywords})


@pytest.mark.parametrize(
    ("x", "keywords", "kind", "text"),
    [
        (X, {"kernel": 9, "padding": 1}, ValueError, "axis 2: its padded length is 8"),
        (X, {"padding": 2}, ValueError, "holds no input cell"),
        (X, {"kernel": (1,) * 5}, ValueError, "only 4 axes"),
        (X, {"axes": (2, -2)}, ValueError, "twice"),
        (X, {"axes": 4}, ValueError, "use values from -4 to 3"),
        (X[0, 0], {}, ValueError, "write axes=(-1,)"),
        (np.zeros(()), {"kernel": (1,)}, ValueError, "only 0 axes"),
        (np.zeros((1,) * 9), {}, ValueError, "the limit is 8"),
        ([[[1, 2], [3]]], {}, TypeError, "x is a list that NumPy cannot view as an array"),
        (None, {}, TypeError, "x is a NoneType"),
        *[
            (X.astype(name), {}, TypeError, "x has the type")
            for name in ("complex64", "M8[s]", "m8[s]", "longdouble", "object", "U2", "V2")
        ],
    ],
)
def test_an_input_that_does_not_suit_is_refused(x, keywords, kind, text):
    with raises(kind, text):
        ndpool.max_pool(x, **{"kernel": 2, **keywords})


@pytest.mark.parametrize(
    ("spec", "dtype"),
    [(Spec("lp", 2), "int32"), (Spec("blend", 2, blend=0.5), "uint8"), (Spec("avg", 2), "bool")],
)
def test_an_op_refuses_a_type_that_it_does_not_take(spec, dtype):
    with raises(TypeError, dtype):
        ndpool.pool(X.astype(dtype), spec)


def test_sizes_beyond_any_memory_are_refused():
    with raises(ValueError, "size"):
        ndpool.adaptive_avg_pool(X, 2**40)
    with pytest.raises(MemoryError):
        ndpool.adaptive_avg_pool(X, 2**27)


@pytest.mark.parametrize(
    ("out", "text"),
    [
        (np.full((1, 2, 3, 4), 7, "f4"), "out is float32 (1, 2, 3, 4) but the result is"),
        (np.full((1, 2, 3, 3), 7, "f8"), "out is float64 (1, 2, 3, 3) but the result is float32"),
        (np.broadcast_to(np.float32(7), POOLED.shape), "out is read-only"),
        (
            np.lib.stride_tricks.as_strided(np.full(9, 7, "f4"), POOLED.shape, (0, 0, 12, 4)),
            "itself",
        ),
    ],
)
def test_a_wrong_out_is_refused_and_left_alone(out, text):
    with raises(ValueError, text):
        ndpool.max_pool(X, 2, out=out)
    assert (out == 7).all()


def test_an_out_that_overlaps_the_input_is_refused_even_with_a_cached_plan():
    x = np.arange(72, dtype="f4").reshape(X.shape)
    ndpool.max_pool(x, 2, out=x.copy()[..., :3, :3])
    with raises(ValueError, "overlap"):
        ndpool.max_pool(x, 2, out=x[..., :3, :3])
    assert (x.ravel() == np.arange(72)).all()


@pytest.mark.parametrize("bad", [36, -2, 2**40])
def test_an_index_out_of_range_is_refused_before_anything_is_written(bad):
    indices, out = INDICES.copy(), np.full_like(X, 7)
    indices[0, 1, 2, 2] = bad
    with raises(ValueError, str(bad)):
        ndpool.max_unpool(POOLED, indices, (6, 6), out=out)
    with raises(ValueError, str(bad)):
        ndpool.pool_backward(X, POOLED, Spec("max", 2), indices=indices, out=out)
    with raises(ValueError, str(bad)):
        ndpool.max_unpool_backward(X, indices)
    assert (out == 7).all()


def test_arrays_that_disagree_are_refused():
    with raises(ValueError, "grad_output"):
        ndpool.pool_backward(X, X, Spec("avg", 2))
    with pytest.raises((TypeError, ValueError), match="float64"):
        ndpool.pool_backward(X, POOLED.astype("f8"), Spec("avg", 2))
    with raises(TypeError, "int32"):
        ndpool.pool_backward(X.astype("i4"), POOLED.astype("i4"), Spec("max", 2))
    with raises(TypeError, "depends on the input's values"):
        ndpool.pool_backward(X.shape, POOLED, Spec("max", 2))
    with raises(ValueError, "avg"):
        ndpool.pool_backward(X, POOLED, Spec("avg", 2), indices=INDICES)
    with raises(ValueError, "indices"):
        ndpool.max_unpool(POOLED, INDICES[..., :2], (6, 6))
    with raises(TypeError, "float32"):
        ndpool.max_unpool(POOLED, POOLED, (6, 6))
    with raises(TypeError, "spec is 'max'"):
        ndpool.pool(X, "max")


@pytest.mark.parametrize("count", [0, -1, 10**6, 2**32 + 1])
def test_a_bad_thread_count_is_refused(count):
    with raises(ValueError, str(count)):
        ndpool.set_num_threads(count)
