"""Autograd for the operators, where `functional` calls them without PyTorch's dispatcher."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._core import Spec
from . import _context
from ._memory_format import empty_like_evident
from ._operators import Numbering, Operator, Unpooling, plan_for
from ._spec_ops import INDICES_FROM_TAP_NUMBERS
from ._stats import Declined, count_fallback


def save(
    ctx: Any, operator: Operator, inputs: tuple[Any, ...], output: Any, *, keeps_input: bool
) -> None:
    """No gradient reads the input's values. Keeping it keeps its link in autograd's graph."""
    x, *attributes = inputs
    indices = output[1] if operator.returns_indices else None
    if isinstance(operator, Unpooling):
        indices = attributes.pop(0)
    ctx.save_for_backward(x if keeps_input else None, indices)
    ctx.operator, ctx.attributes, ctx.size = operator, attributes, x.shape
    ctx.set_materialize_grads(False)


def stand_in(
    operator: Operator, grad: Tensor, argmax: Tensor | None, size: Sequence[int]
) -> Tensor:
    """An uninitialised tensor like the input, whose memory format the results show."""
    return empty_like_evident(grad if argmax is None else argmax, size, grad.dtype, operator.rank)


def gradients(
    ctx: Any, grad: Tensor | None, traced: Callable[..., Tensor] | None = None
) -> tuple[Tensor | None, ...]:
    """One for each input that `save` was given. `traced` is the backward to put in a graph."""
    operator, attributes = ctx.operator, ctx.attributes
    x, indices = ctx.saved_tensors
    if isinstance(operator, Unpooling):
        attributes = [indices, *attributes]
    others = [None] * len(attributes)
    if grad is None:
        return None, *others
    if isinstance(operator, Unpooling):  # The indices have the input's shape.
        return operator.their_backward(grad, indices, indices, *attributes), *others
    if traced is not None and _context.is_compiling():
        return traced(grad, indices, ctx.size, *attributes), *others
    if x is None:
        x = stand_in(operator, grad, indices, ctx.size)
    arguments = grad, x, indices, *attributes
    if _context.is_compiling():
        return operator.their_backward(*arguments), *others
    try:
        _check_backward_call(grad)
        return operator.backward(*arguments), *others
    except Declined as reason:
        _count_backward_fallback(operator, grad, reason)
    return operator.their_backward(*arguments), *others


def _check_backward_call(grad: Tensor) -> None:
    if torch.is_grad_enabled():
        raise Declined("the gradient is to be differentiated again")
    _context.check_function_call(grad)


def _count_backward_fallback(operator: Operator, grad: Tensor, reason: Declined) -> None:
    """Where kernels are replaced, they count the call when it arrives."""
    if grad.device.type not in _context.enabled_devices:
        count_fallback(f"{operator.name}_backward", reason)


def gradient_from_tap_numbers(
    operator: Numbering, grad: Tensor, numbers: Tensor, out: Tensor, attributes: Any, spec: Spec
) -> Tensor:
    """`out` has the input's shape. Where PyTorch computes the gradient, it stands for the input."""
    try:
        _check_backward_call(grad)
        return operator.backward_into(out, grad, numbers, spec)
    except Declined as reason:
        _count_backward_fallback(operator, grad, reason)
    indices = INDICES_FROM_TAP_NUMBERS(numbers, spec._text, out.shape)
    return operator.their_backward(grad, out, indices, *attributes)  # type: ignore[no-any-return]


class Tracked(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operator: Operator, *inputs: Any) -> Any:
        output = operator.forward(*inputs)
        save(ctx, operator, inputs, output, keeps_input=True)
        return output

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        return None, *gradients(ctx, grads[0])


class TrackedByTapNumbers(torch.autograd.Function):
    """Saves tap numbers, and not the input. The result is the first of its two.

    In PyTorch a max's gradient depends on the input, with a derivative of zero. The second result,
    which is empty, keeps that link in the graph.
    """

    @staticmethod
    def forward(ctx: Any, operator: Numbering, x: Tensor, *attributes: Any) -> Any:
        values, numbers = operator.forward(x, *attributes)
        link = x.new_empty(0)
        ctx.save_for_backward(numbers, link)
        ctx.call = operator, attributes, plan_for(operator, x, attributes), x.shape
        ctx.set_materialize_grads(False)
        return values, link

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        operator, attributes, plan, shape = ctx.call
        numbers, link = ctx.saved_tensors
        out = link.new_empty_strided(shape, plan.gradient_strides)
        if grads[0] is None:
            return None, None if grads[1] is None else out.zero_(), *[None] * len(attributes)
        if torch.is_grad_enabled():
            out = out.copy_(link.sum())
        out = gradient_from_tap_numbers(operator, grads[0], numbers, out, attributes, plan.spec)
        return None, out, *[None] * len(attributes)
