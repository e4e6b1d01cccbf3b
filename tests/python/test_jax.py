"""`ndpool.jax.pool` under `jit`, `grad` and `vmap`."""

import doctest
import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from numpy.testing import assert_allclose, assert_array_equal

import ndpool
import ndpool.jax
from helpers import run_python
from ndpool import Spec
from ndpool.jax import pool
from training_specs import SHAPE, every_layer, values_of

SAME_MAX = Spec("max", (3, 3), 2, "same")


def random(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def assert_trees_close(actual, expected):
    jax.tree.map(lambda a, b: assert_allclose(a, b, rtol=1e-5, atol=1e-5), actual, expected)


@every_layer
def test_results_gradients_and_batches_are_ndpools(layer):
    def loss(x, masks):
        result = pool(x, layer.spec, **masks)
        return jnp.sin(values_of(result)).sum(), result

    def expected(x, masks):
        result = ndpool.pool(x, layer.spec, **masks)
        return ndpool.pool_backward(x, np.cos(values_of(result)), layer.spec, **masks), result

    def stacked(*trees):
        return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)

    xs, each = random(3, *SHAPE), [layer.masks(seed=seed) for seed in range(3)]
    assert_trees_close(pool(xs[0], layer.spec, **each[0]), expected(xs[0], each[0])[1])
    both = jax.grad(loss, has_aux=True)
    assert_trees_close(jax.jit(both)(xs[0], each[0]), expected(xs[0], each[0]))
    batched = jax.jit(jax.vmap(both))(xs, stacked(*each))
    assert_trees_close(batched, stacked(*map(expected, xs, each)))


def test_a_max_agrees_with_reduce_window():
    def theirs(x):
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")

    def ours(x):
        return pool(x, Spec("max", (3, 3), 2, "same", axes=(1, 2)))

    x = random(2, 12, 13, 5)
    assert_array_equal(ours(x), theirs(x))
    assert_trees_close(*(jax.grad(lambda x, f=f: (f(x) ** 2).sum())(x) for f in (ours, theirs)))


def test_nested_vmap_over_some_arguments_and_past_the_most_axes():
    spec, xs, masks = Spec("avg", (2,), fill_value=0), random(6, 4), random(3, 6) > 0
    inner = jax.vmap(lambda x, where: pool(x, spec, where=where), (1, None))
    expected = ndpool.pool(np.broadcast_to(xs.T, (3, 4, 6)), spec, where=masks[:, None])
    assert_array_equal(jax.vmap(inner, (None, 0))(xs, masks), expected)
    deep = jax.vmap(lambda x: pool(x, spec))(xs.reshape(4, *[1] * 7, 6))
    assert_array_equal(deep.reshape(4, 3), ndpool.pool(xs.reshape(4, 6), spec))
    jacobian = jax.jacrev(lambda x: pool(x, Spec("avg", (2,), 1)))(random(3))
    assert jacobian.tolist() == [[0.5, 0.5, 0], [0, 0.5, 0.5]]


def test_loops_checkpoints_and_a_static_spec():
    spec = Spec("max", (3,), 1, "same")

    def looped(x, spec):
        step = jax.checkpoint(lambda x, _: (pool(x, spec), None))
        return lax.scan(step, x, length=2)[0].sum()

    x = random(9)
    expected = ndpool.pool_backward(x, np.ones_like(x), Spec("max", (5,), 1, "same"))
    assert_array_equal(jax.jit(jax.grad(looped), static_argnums=1)(x, spec), expected)


@pytest.mark.parametrize(
    ("spec", "saved"),
    [(SAME_MAX, ["uint8"]), (Spec("min", (16, 16)), ["int32"]), (Spec("avg", (3, 3)), [])],
    ids=str,
)
def test_a_max_saves_one_byte_for_each_output_and_never_its_input(spec, saved):
    y, backward = jax.vjp(lambda x: pool(x, spec), random(2, 3, 32, 32))
    residuals = jax.tree.leaves(backward)
    assert [(each.dtype, each.shape) for each in residuals] == [(each, y.shape) for each in saved]


def test_the_engine_works_in_xlas_own_buffers(monkeypatch):
    def watched(x, spec, out, *rest):
        addresses.extend(each.ctypes.data for each in (x, out))
        return engine(x, spec, out, *rest)

    addresses, engine = [], ndpool._core.pool
    monkeypatch.setattr(ndpool._core, "pool", watched)
    x = jnp.asarray(random(4, 256, 256))
    y = jax.jit(jax.vmap(lambda x: pool(x, SAME_MAX)))(x).block_until_ready()
    assert addresses == [x.unsafe_buffer_pointer(), y.unsafe_buffer_pointer()]

    gradient = jax.jit(jax.grad(lambda x: pool(x, SAME_MAX).sum())).lower(x).compile()
    assert "copy(" not in gradient.as_text()
    tracemalloc.start()
    gradient(x).block_until_ready()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < y.size


def test_types():
    x = jnp.arange(6)
    assert pool(x.astype(jnp.uint8), Spec("mode", (3,))).dtype == jnp.uint8
    assert pool(x > 4, Spec("max", (3,))).tolist() == [False, True]
    half = jax.grad(lambda x: pool(x, Spec("avg", (2,), dtype="float32")).sum())
    assert half(x.astype(jnp.bfloat16)).tolist() == [0.5] * 6
    indexed = Spec("max", (3,), return_indices=True)
    assert pool(x, indexed)[1].dtype == jnp.int32
    assert jax.grad(lambda x: pool(x, SAME_MAX).sum())(jnp.ones((0, 4, 4))).shape == (0, 4, 4)
    with jax.enable_x64():
        assert pool(x, indexed)[1].dtype == pool(x, Spec("sum", (3,))).dtype == jnp.int64


def weighted(x):
    return pool(x, Spec("avg", 2), weights=x).sum()


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: pool(x, "max"), TypeError, "spec is 'max'; use an ndpool.Spec"),
        (lambda x: pool([1.0], SAME_MAX), TypeError, r"x is a list; pass jax.numpy.asarray\(x\)"),
        (lambda x: pool(x, SAME_MAX, where=x), TypeError, "where has type float32"),
        (lambda x: pool(x, SAME_MAX, where=x[..., :2] > 0), ValueError, "does not broadcast"),
        (lambda x: pool(x, Spec("max", (9, 9))), ValueError, "no window fits"),
        (lambda x: pool(x * 1j, SAME_MAX), TypeError, "x has the type complex64"),
        (lambda x: pool(x > 0, Spec("sum", 2)), TypeError, "the result is int64, but JAX's 64-bit"),
        (jax.grad(lambda x: pool(x, Spec("mode", 2)).sum()), ValueError, "has no gradient"),
        (jax.grad(weighted), ValueError, r"pass jax.lax.stop_gradient\(weights\)"),
        (jax.jacfwd(lambda x: pool(x, SAME_MAX)), TypeError, "forward-mode"),
    ],
)
def test_refusals_come_while_tracing(call, error, text):
    with pytest.raises(error, match=text):
        jax.jit(call).lower(random(*SHAPE))


@pytest.mark.parametrize("owner", [ndpool.jax, pool], ids=["module", "pool"])
def test_docstring_examples(owner):
    names = {"jnp": jnp, "ndpool": ndpool, "pool": pool}
    examples = doctest.DocTestParser().get_doctest(owner.__doc__, names, "jax", None, 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


def test_without_jax_the_message_names_the_extra():
    result = run_python("-c", "import sys; sys.modules['jax'] = None; import ndpool.jax")
    assert result.stderr.endswith("install it with: pip install 'ndpool[jax]'\n")
