"""Autograd for the operators, where `functional` calls them without PyTorch's dispatcher."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _context
from ._operators import Operator, Unpooling
from ._stats import Declined, count_fallback


def save(ctx: Any, operator: Operator, inputs: tuple[Any, ...], output: Any) -> None:
    x, *attributes = inputs
    indices = output[1] if operator.returns_indices else None
    if isinstance(operator, Unpooling):
        indices = attributes.pop(0)
    ctx.save_for_backward(x, indices)
    ctx.operator, ctx.attributes = operator, attributes
    ctx.set_materialize_grads(False)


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
    arguments = grad, x, indices, *attributes
    if isinstance(operator, Unpooling):
        return operator.their_backward(*arguments), *others
    if torch.compiler.is_compiling():
        return (traced or operator.their_backward)(*arguments), *others
    try:
        if torch.is_grad_enabled():
            raise Declined("the gradient is to be differentiated again")
        _context.check_function_call(grad)
        return operator.backward(*arguments), *others
    except Declined as reason:
        if x.device.type not in _context.enabled_devices:
            count_fallback(f"{operator.name}_backward", reason)
    return operator.their_backward(*arguments), *others


class Tracked(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operator: Operator, *inputs: Any) -> Any:
        output = operator.forward(*inputs)
        save(ctx, operator, inputs, output)
        return output

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        return None, *gradients(ctx, grads[0])
