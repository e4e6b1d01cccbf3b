"""Any pooling in JAX, on the CPU, under `jit`, `grad` and `vmap`.

>>> import jax, jax.numpy as jnp
>>> import ndpool.jax
>>> spec = ndpool.Spec("max", (3,), 1, "same")
>>> jax.jit(jax.grad(lambda x: ndpool.jax.pool(x, spec).sum()))(jnp.array([1.0, 5.0, 2.0, 4.0]))
Array([0., 3., 0., 1.], dtype=float32)
"""

try:
    import jax as _jax
except ModuleNotFoundError as error:
    if error.name != "jax":
        raise
    raise ModuleNotFoundError(
        "ndpool.jax needs JAX; install it with: pip install 'ndpool[jax]'", name="jax"
    ) from None
try:
    import jax.experimental.buffer_callback as _callback  # noqa: F401
except ImportError:
    raise ImportError(
        f"JAX {_jax.__version__} lacks jax.experimental.buffer_callback, which ndpool.jax needs; "
        "install a release that has it with: pip install 'ndpool[jax]'"
    ) from None

from ._pool import pool

__all__ = ["pool"]
