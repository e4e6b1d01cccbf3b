"""The rules by which `torch.vmap` and `torch.func.grad` transform `torch.ops.ndpool.pool`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _core
from . import _library, _spec_text
from ._spec_ops import POOL, POOL_BACKWARD, holds_argmax, refuse_second_derivative, save


class Transformable(torch.autograd.Function):
    """The operator with its gradient, in the form that `torch.func.grad` needs.

    Having no `jvp`, it also refuses a tangent, which the operator alone would drop.
    """

    generate_vmap_rule = True
    setup_context = staticmethod(save)

    @staticmethod
    def forward(x: Tensor, text: str, where: Any, weights: Any, saves: bool) -> Any:
        return POOL(x, text, where, weights, saves)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if grads[0] is None:
            return (None,) * 5
        of_x = _TransformableGradient.apply(grads[0], ctx.input, *ctx.saved_tensors)
        return of_x, None, None, None, None


class _TransformableGradient(torch.autograd.Function):
    """`torch.func.grad` tracks the backward pass as well."""

    generate_vmap_rule = True
    setup_context = staticmethod(lambda ctx, inputs, output: None)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> None:
        refuse_second_derivative()

    @staticmethod
    def forward(grad: Tensor, input: Any, x: Any, where: Any, weights: Any, argmax: Any) -> Any:
        return POOL_BACKWARD(grad, *input, x, where, weights, argmax)


def _batch_first(tensor: Tensor | None, axis: int | None, count: int) -> Any:
    if tensor is None:
        return None
    return tensor.expand(count, *tensor.shape) if axis is None else tensor.movedim(axis, 0)


def _mask_with_batch(mask: Tensor | None, axis: int | None, count: int, rank: int) -> Any:
    """A mask broadcasts from the last axis, so it gains the axes that it lacks after the batch."""
    mask = _batch_first(mask, axis, count)
    return None if mask is None else mask[(slice(None), *[None] * (rank + 1 - mask.ndim))]


def _samples(count: int, *tensors: Tensor | None) -> list[list[Tensor | None]]:
    return [[None if each is None else each[i] for each in tensors] for i in range(count)]


def _batched_pool(info: Any, axes: Sequence[Any], x: Any, text: str, *rest: Any) -> Any:
    count, (where, weights, saves) = info.batch_size, rest
    x = _batch_first(x, axes[0], count)
    rank = x.ndim - 1
    where = _mask_with_batch(where, axes[2], count, rank)
    weights = _mask_with_batch(weights, axes[3], count, rank)
    if (batched := _core.with_batch_axis(_spec_text.read(text), rank)) is not None:
        results = POOL(x, batched._text, where, weights, saves)
        return results, (0, 0 if holds_argmax(results[1]) else None)
    pairs = [POOL(one, text, *masks, saves) for one, *masks in _samples(count, x, where, weights)]
    return tuple(map(torch.stack, zip(*pairs, strict=True))), (0, 0)


def _batched_pool_backward(
    info: Any, axes: Sequence[Any], grad: Any, text: str, size: Any, dtype: Any, *saved: Any
) -> Any:
    count, rank = info.batch_size, len(size)
    grad = _batch_first(grad, axes[0], count)
    # The input and the argmax have every axis already.
    saved = tuple(
        _mask_with_batch(*each, count, rank) for each in zip(saved, axes[4:], strict=True)
    )
    if (batched := _core.with_batch_axis(_spec_text.read(text), rank)) is not None:
        return POOL_BACKWARD(grad, batched._text, [count, *size], dtype, *saved), 0
    samples = _samples(count, grad, *saved)
    return torch.stack([POOL_BACKWARD(one, text, size, dtype, *rest) for one, *rest in samples]), 0


torch.library.register_vmap(POOL, _batched_pool, lib=_library.LIBRARY)
torch.library.register_vmap(POOL_BACKWARD, _batched_pool_backward, lib=_library.LIBRARY)
