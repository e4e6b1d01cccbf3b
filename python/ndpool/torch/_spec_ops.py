"""`torch.ops.ndpool.pool` and `pool_backward`, which take any `Spec` as its text.

The second result of `pool` is the indices if the spec asks for them. Otherwise, with `saves`, it is
what the gradient of a max or a min needs. Where there is neither, it is an empty bool tensor.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from .. import _core, _training
from .._core import Spec
from . import _library, _spec_text
from ._memory_format import empty_in_order_of


@lru_cache(maxsize=256)
def _with_masks(text: str, where: torch.dtype | None, weights: torch.dtype | None) -> Spec:
    return _core.with_masks(_spec_text.read(text), where, weights)


def spec_for(text: str, where: Tensor | None, weights: Tensor | None) -> Spec:
    return _with_masks(text, *(None if mask is None else mask.dtype for mask in (where, weights)))


def _argmax_type(spec: Spec, x: Tensor, saves: bool) -> str | None:
    if spec.return_indices:
        return spec.index_dtype
    if not (saves and _training.saves_argmax(spec)):
        return None
    is_small = x.device.type == "cpu" and _training.fits_tap_numbers(spec, x.shape)
    return _training.TAP_NUMBER_TYPE if is_small else "int64"


def holds_argmax(second: Tensor) -> bool:
    return second.dtype != torch.bool


def _empty_results(
    x: Tensor, text: str, where: Tensor | None, weights: Tensor | None, saves: bool
) -> tuple[Tensor, Tensor]:
    spec = spec_for(text, where, weights)
    shape = _training.output_shape(spec, x.shape)
    values = empty_in_order_of(x, shape, getattr(torch, _core.result_type(spec, x.dtype)))
    if kind := _argmax_type(spec, x, saves):
        return values, empty_in_order_of(x, shape, getattr(torch, kind))
    return values, x.new_empty(0, dtype=torch.bool)


def _pool(
    x: Tensor, text: str, where: Tensor | None, weights: Tensor | None, saves: bool
) -> tuple[Tensor, Tensor]:
    values, second = _empty_results(x, text, where, weights, saves)
    argmax = second if holds_argmax(second) else None
    spec = _spec_text.read(text)
    _training.forward(x, spec, where, weights, values, argmax, torch.get_num_threads())
    return values, second


def _empty_gradient(
    grad: Tensor,
    text: str,
    size: Sequence[int],
    dtype: torch.dtype,
    x: Tensor | None,
    where: Tensor | None,
    weights: Tensor | None,
    argmax: Tensor | None,
) -> Tensor:
    model = next(each for each in (x, argmax, grad) if each is not None)
    return empty_in_order_of(model, size, dtype)


def _pool_backward(grad: Tensor, text: str, size: Sequence[int], dtype: Any, *saved: Any) -> Tensor:
    out = _empty_gradient(grad, text, size, dtype, *saved)
    x, where, weights, argmax = saved
    spec = _spec_text.read(text)
    _training.backward(grad, spec, x, where, weights, argmax, out, torch.get_num_threads())
    return out


POOL = _library.define(
    "pool",
    "(Tensor x, str spec, Tensor? where, Tensor? weights, bool saves) -> (Tensor, Tensor)",
    _pool,
    _empty_results,
)
POOL_BACKWARD = _library.define(
    "pool_backward",
    "(Tensor grad, str spec, SymInt[] size, ScalarType dtype,"
    " Tensor? x, Tensor? where, Tensor? weights, Tensor? argmax) -> Tensor",
    _pool_backward,
    _empty_gradient,
)


def _empty_indices(numbers: Tensor, text: str, size: Sequence[int]) -> Tensor:
    return torch.empty_like(numbers, dtype=torch.int64)


def _indices_from_tap_numbers(numbers: Tensor, text: str, size: Sequence[int]) -> Tensor:
    # Only int32 indices are made with vector instructions.
    out = torch.empty_like(numbers, dtype=torch.int32 if math.prod(size) < 2**31 else torch.int64)
    spec = _spec_text.read(text)
    _core.indices_from_tap_numbers(size, spec, numbers, out, torch.get_num_threads())
    return out.long()


INDICES_FROM_TAP_NUMBERS = _library.define(
    "indices_from_tap_numbers",
    "(Tensor tap_numbers, str spec, SymInt[] size) -> Tensor",
    _indices_from_tap_numbers,
    _empty_indices,
)


def save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    x, text, where, weights, _ = inputs
    spec = spec_for(text, where, weights)
    ctx.input = spec._text, x.shape, x.dtype
    ctx.set_materialize_grads(False)
    if not x.is_floating_point():  # A function transform calls this for any input.
        ctx.mark_non_differentiable(*output)
    elif _training.saves_argmax(spec) and holds_argmax(output[1]):
        ctx.save_for_backward(None, None, None, output[1])
    else:
        ctx.save_for_backward(x if _training.saves_input(spec) else None, where, weights, None)


def gradients(ctx: Any, grad: Tensor | None, _: Tensor | None) -> tuple[Tensor | None, ...]:
    of_x = None if grad is None else POOL_BACKWARD(grad, *ctx.input, *ctx.saved_tensors)
    return of_x, None, None, None, None


def refuse_second_derivative(*_: Any) -> None:
    raise NotImplementedError(
        "ndpool.torch.pool has no second derivative; use ndpool.torch.functional for this layer"
    )


_library.define_gradient(POOL, save, gradients)
_library.define_gradient(POOL_BACKWARD, lambda ctx, inputs, output: None, refuse_second_derivative)
