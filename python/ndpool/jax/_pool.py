"""`pool` and its gradient. All that can be refused is refused here, while JAX traces."""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.typing import ArrayLike

from .. import _core, _training
from .._core import Spec
from . import _callbacks


class _Problem(NamedTuple):
    """The spec is `with_masks`. The shape and the type are the input's."""

    spec: Spec
    shape: tuple[int, ...]
    dtype: Any

    def result_type(self) -> Any:
        return jnp.dtype(_core.result_type(self.spec, self.dtype))

    def run(self, argmax_type: str | None, *operands: Any) -> Any:
        shape = self.spec.output_shape(self.shape)
        return _callbacks.forward(self.spec, shape, self.result_type(), argmax_type)(*operands)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _pool(problem: _Problem, x: jax.Array, where: Any, weights: Any) -> Any:
    spec = problem.spec
    return problem.run(spec.index_dtype if spec.return_indices else None, x, where, weights)


def _argmax_type(problem: _Problem) -> str | None:
    spec = problem.spec
    if spec.return_indices:
        return spec.index_dtype
    if not _training.saves_argmax(spec):
        return None
    if _training.fits_tap_numbers(spec, problem.shape):
        return _training.TAP_NUMBER_TYPE
    return "int32" if math.prod(problem.shape) < 2**31 else "int64"


def _pool_and_save(problem: _Problem, *primals: Any) -> Any:
    spec, weights = problem.spec, primals[2]
    if weights is not None and weights.perturbed:
        raise ValueError(
            "weights is being differentiated, but gets no gradient; "
            "pass jax.lax.stop_gradient(weights)"
        )
    operands = [None if each is None else each.value for each in primals]
    values, argmax = problem.run(_argmax_type(problem), *operands)
    results = values, argmax if spec.return_indices else None
    if _training.saves_argmax(spec):
        return results, (None, None, None, argmax)
    return results, (*(operands if _training.saves_input(spec) else [None] * 3), None)


def _gradients(problem: _Problem, saved: Any, grads: Any) -> Any:
    if isinstance(grads[0], SymbolicZero):
        return None, None, None
    return *_callbacks.backward(*problem)(grads[0], *saved), None, None


_pool.defvjp(_pool_and_save, _gradients, symbolic_zeros=True)


def _as_array(name: str, value: Any) -> jax.Array:
    if not isinstance(value, jax.Array | np.ndarray | np.generic | bool | int | float):
        raise TypeError(f"{name} is a {type(value).__name__}; pass jax.numpy.asarray({name})")
    return jnp.asarray(value)


def _stand_in(mask: jax.Array | None) -> Any:
    """An array of the mask's shape and type that takes no memory."""
    return None if mask is None else np.broadcast_to(np.zeros((), mask.dtype), mask.shape)


def _is_available(dtype: Any) -> bool:
    return bool(jax.dtypes.canonicalize_dtype(dtype) == dtype)


def pool(
    x: ArrayLike, spec: Spec, *, where: ArrayLike | None = None, weights: ArrayLike | None = None
) -> Any:
    """`ndpool.pool` for JAX's transformations, on the CPU.

    Returns an array, or (values, indices) if the spec has `return_indices`. `where` and `weights`
    broadcast to `x`, and get no gradient. A spec is hashable, so it can be a static argument.

    >>> pool(jnp.array([1.0, 5.0, 2.0, 4.0]), ndpool.Spec("avg", (2,)), where=jnp.arange(4) > 0)
    Array([5., 3.], dtype=float32)
    """
    x = _as_array("x", x)
    masks = [
        None if mask is None else _as_array(name, mask)
        for name, mask in (("where", where), ("weights", weights))
    ]
    _core.check_masks(spec, x.shape, *map(_stand_in, masks))
    spec = _core.with_masks(spec, *(None if mask is None else mask.dtype for mask in masks))
    if spec.return_indices and not _is_available(np.dtype(spec.index_dtype)):
        spec = _training.replaced(spec, index_dtype="int32")
    problem = _Problem(spec, x.shape, x.dtype)
    if not _is_available(dtype := problem.result_type()):
        raise TypeError(
            f"the result is {dtype}, but JAX's 64-bit types are off; "
            "set jax_enable_x64, or give the spec dtype='float32'"
        )
    masks = [None if mask is None else jax.lax.broadcast_to_rank(mask, x.ndim) for mask in masks]
    values, indices = _pool(problem, x, *masks)
    return values if indices is None else (values, indices)
