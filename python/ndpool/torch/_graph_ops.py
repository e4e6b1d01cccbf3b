"""The operators as `torch.ops.ndpool`, for `torch.compile` to put in its graphs.

They have reverse-mode gradients only. `_context` keeps them out of every other transform, where a
custom operator would silently drop a tangent.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._core import Spec
from . import _context, _gradient, _library, _memory_format
from ._operators import NUMBERING, OPERATORS, Numbering, Operator, Unpooling, frozen, spec_of
from ._stats import Declined, count_fallback, count_run


def _formatted(operator: Operator, x: Tensor, result: Any, *, fake: bool) -> Any:
    """Compiled code relies on the strides that the trace saw. A real result has them, as a rule."""
    if isinstance(result, tuple):
        return tuple(_formatted(operator, x, each, fake=fake) for each in result)
    keeps = operator.keeps_channels_last and x.ndim == operator.rank + 2
    memory_format = _memory_format.evident(x) if keeps else torch.contiguous_format
    if fake:
        return torch.empty_like(result, memory_format=memory_format)
    return result.contiguous(memory_format=memory_format)


def _define(
    operator: Operator, name: str, schema: str, ours: Any, theirs: Any, *, is_backward: bool
) -> Any:
    def with_input(arguments: tuple[Any, ...]) -> tuple[Tensor, tuple[Any, ...]]:
        """The pooling's input, and the arguments of `ours` and `theirs`."""
        if not is_backward:
            return arguments[0], arguments
        grad, indices, size, *attributes = arguments
        x = _gradient.stand_in(operator, grad, indices, size)
        return x, (grad, x, indices, *attributes)

    def kernel(*given: Any) -> Any:
        x, arguments = with_input(given)
        try:
            result = ours(*arguments)
        except Declined as reason:
            count_fallback(name, reason)
            result = theirs(*arguments)
        return _formatted(operator, x, result, fake=False)

    def fake(*given: Any) -> Any:
        x, arguments = with_input(given)
        return _formatted(operator, x, theirs(*arguments), fake=True)

    return _library.define(name, schema, kernel, fake)


def _parameters(operator: Operator) -> str:
    return ", ".join(f"{kind} {name}" for name, kind in operator.attribute_types.items())


def _backward_schema(operator: Operator) -> str:
    return f"(Tensor grad, Tensor? argmax, SymInt[] size, {_parameters(operator)}) -> Tensor"


def _define_with_gradient(operator: Operator) -> Any:
    results = "(Tensor, Tensor)" if operator.returns_indices else "Tensor"
    forward = _define(
        operator,
        operator.name,
        f"(Tensor x, {_parameters(operator)}) -> {results}",
        operator.forward,
        operator.their_forward,
        is_backward=False,
    )
    backward = None
    if not isinstance(operator, Unpooling):
        backward = _define(
            operator,
            f"{operator.name}_backward",
            _backward_schema(operator),
            operator.backward,
            operator.their_backward,
            is_backward=True,
        )
    _library.define_gradient(
        forward,
        lambda ctx, inputs, output: _gradient.save(
            ctx, operator, inputs, output, keeps_input=False
        ),
        lambda ctx, grad, *_: _gradient.gradients(ctx, grad, backward),
    )
    return forward


_cached_spec = lru_cache(maxsize=256)(spec_of)


def _define_numbering(operator: Numbering) -> Any:
    """PyTorch has no tap numbers to fall back on, so these take whatever its trace accepted."""

    def spec_for(attributes: Sequence[Any]) -> Spec:
        return _cached_spec(operator, frozen(attributes))

    def empty_results(x: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor]:
        values = _memory_format.empty_like_evident(x, shape, x.dtype, operator.rank)
        return values, torch.empty_like(values, dtype=operator.argmax_type)

    def kernel(x: Tensor, *attributes: Any) -> tuple[Tensor, Tensor]:
        spec = spec_for(attributes)
        values, numbers = empty_results(x, spec.output_shape(x.shape))
        _core.pool_with_tap_numbers(x, spec, values, numbers, torch.get_num_threads())
        count_run(operator.name)
        return values, numbers

    def empty_gradient(grad: Tensor, numbers: Tensor, size: Sequence[int], *_: Any) -> Tensor:
        return _gradient.stand_in(operator, grad, numbers, size)

    def backward_kernel(grad: Tensor, numbers: Tensor, size: Any, *attributes: Any) -> Tensor:
        out = empty_gradient(grad, numbers, size)
        return operator.backward_into(out, grad, numbers, spec_for(attributes))

    name = f"{operator.name}_with_tap_numbers"
    forward = _library.define(
        name,
        f"(Tensor x, {_parameters(operator)}) -> (Tensor, Tensor)",
        kernel,
        lambda x, *attributes: empty_results(x, operator.their_forward(x, *attributes).shape),
    )
    backward = _library.define(
        f"{name}_backward",
        _backward_schema(operator),
        backward_kernel,
        empty_gradient,
    )

    def save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
        ctx.save_for_backward(output[1])
        ctx.size, ctx.attributes = inputs[0].shape, inputs[1:]

    def gradients(ctx: Any, grad: Tensor, _: Any) -> tuple[Tensor | None, ...]:
        (numbers,), attributes = ctx.saved_tensors, ctx.attributes
        if _context.is_compiling():
            out = backward(grad, numbers, ctx.size, *attributes)
        else:
            out = _gradient.gradient_from_tap_numbers(
                operator,
                grad,
                numbers,
                empty_gradient(grad, numbers, ctx.size),
                attributes,
                spec_for(attributes),
            )
        return out, *[None] * len(attributes)

    _library.define_gradient(forward, save, gradients)
    return forward


# Inductor fuses a mean with its neighbours, so a global average stays with it.
GRAPH_OPS = {
    name: _define_with_gradient(operator)
    for name, operator in OPERATORS.items()
    if not name.startswith("global")
}
NUMBERING_GRAPH_OPS = {name: _define_numbering(each) for name, each in NUMBERING.items()}
