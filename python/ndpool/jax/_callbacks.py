"""The two passes as callbacks, to which XLA lends its own buffers. Nothing is copied.

Under `vmap` every buffer gains an axis in front, of length 1 where its array is not batched.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from .. import _core, _training
from .._core import Spec

# Called with a spec, the results and then the operands, as NumPy arrays or None.
_Pass = Callable[..., None]
_result: Callable[[tuple[int, ...], Any], Any] = jax.ShapeDtypeStruct


def _forward(spec: Spec, out: Any, argmax: Any, x: Any, where: Any, weights: Any) -> None:
    _training.forward(x, spec, where, weights, out, argmax)


def _backward(
    spec: Spec, out: Any, grad: Any, x: Any, where: Any, weights: Any, argmax: Any
) -> None:
    _training.backward(grad, spec, x, where, weights, argmax, out)


@lru_cache(maxsize=256)
def _with_batch_axes(spec: Spec, rank: int, count: int) -> Spec | None:
    batched: Spec | None = spec
    for added in range(count):
        batched = batched and _core.with_batch_axis(batched, rank + added)
    return batched


def _run_batched(run: _Pass, spec: Spec, rank: int, arrays: Sequence[Any]) -> None:
    batch = arrays[0].shape[: arrays[0].ndim - rank]
    arrays = [
        each
        if each is None or each.shape[: len(batch)] == batch
        else np.broadcast_to(each, batch + each.shape[len(batch) :])
        for each in arrays
    ]
    if (batched := _with_batch_axes(spec, rank, len(batch))) is not None:
        run(batched, *arrays)
        return
    for sample in np.ndindex(batch):
        run(spec, *(None if each is None else each[sample] for each in arrays))


def _staged(run: _Pass, spec: Spec, rank: int, results: tuple[Any, ...]) -> Any:
    def callback(_: Any, outputs: tuple[Any, ...], *operands: Any) -> None:
        arrays = [None if each is None else np.asarray(each) for each in (*outputs, *operands)]
        if outputs[0].ndim == rank:
            run(spec, *arrays)
        else:
            _run_batched(run, spec, rank, arrays)

    return buffer_callback(callback, results, vmap_method="expand_dims")


# Outside `jit`, JAX compiles a callback once for each function object, so those are kept.


@lru_cache(maxsize=256)
def forward(spec: Spec, shape: tuple[int, ...], dtype: Any, argmax_type: str | None) -> Any:
    """A function of (x, where, weights), all of one rank, that gives (values, argmax)."""
    argmax = None if argmax_type is None else _result(shape, argmax_type)
    return _staged(_forward, spec, len(shape), (_result(shape, dtype), argmax))


@lru_cache(maxsize=256)
def backward(spec: Spec, shape: tuple[int, ...], dtype: Any) -> Any:
    """A function of (grad, x, where, weights, argmax) that gives a tuple of the gradient."""
    return _staged(_backward, spec, len(shape), (_result(shape, dtype),))
