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


def _define(operator: Operator, name: str, schema: str, ours: Any, theirs: Any, at: int) -> Any:
    """`at` is the position of the pooling's input among the arguments."""

    def kernel(*arguments: Any) -> Any:
        try:
            result = ours(*arguments)
        except Declined as reason:
            count_fallback(name, reason)
            result = theirs(*arguments)
        return _formatted(operator, arguments[at], result, fake=False)

    def fake(*arguments: Any) -> Any:
        return _formatted(operator, arguments[at], theirs(*arguments), fake=True)

    return _library.define(name, schema, kernel, fake)


def _parameters(operator: Operator) -> str:
    return ", ".join(f"{kind} {name}" for name, kind in operator.attribute_types.items())


def _define_with_gradient(operator: Operator) -> Any:
    attributes = _parameters(operator)
    results = "(Tensor, Tensor)" if operator.returns_indices else "Tensor"
    forward = _define(
        operator,
        operator.name,
        f"(Tensor x, {attributes}) -> {results}",
        operator.forward,
        operator.their_forward,
        at=0,
    )
    backward = None
    if not isinstance(operator, Unpooling):
        backward = _define(
            operator,
            f"{operator.name}_backward",
            f"(Tensor grad, Tensor x, Tensor? indices, {attributes}) -> Tensor",
            operator.backward,
            operator.their_backward,
            at=1,
        )
    _library.define_gradient(
        forward,
        lambda ctx, inputs, output: _gradient.save(ctx, operator, inputs, output),
        lambda ctx, grad, *_: _gradient.gradients(ctx, grad, backward),
    )
    return forward


_cached_spec = lru_cache(maxsize=256)(spec_of)


def _empty(model: Tensor, shape: Sequence[int], dtype: torch.dtype, rank: int) -> Tensor:
    has_batch = model.ndim == rank + 2
    memory_format = _memory_format.evident(model) if has_batch else torch.contiguous_format
    return torch.empty(shape, dtype=dtype, device=model.device, memory_format=memory_format)


def _define_numbering(operator: Numbering) -> Any:
    """PyTorch has no tap numbers to fall back on, so these take whatever its trace accepted."""

    def spec_for(attributes: Sequence[Any]) -> Spec:
        return _cached_spec(operator, frozen(attributes))

    def empty_results(x: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor]:
        rank = operator.rank
        return _empty(x, shape, x.dtype, rank), _empty(x, shape, operator.argmax_type, rank)

    def kernel(x: Tensor, *attributes: Any) -> tuple[Tensor, Tensor]:
        spec = spec_for(attributes)
        values, numbers = empty_results(x, spec.output_shape(x.shape))
        _core.pool_with_tap_numbers(x, spec, values, numbers, torch.get_num_threads())
        count_run(operator.name)
        return values, numbers

    def empty_gradient(grad: Tensor, numbers: Tensor, size: Sequence[int], *_: Any) -> Tensor:
        return _empty(numbers, size, grad.dtype, operator.rank)

    def backward_kernel(grad: Tensor, numbers: Tensor, size: Any, *attributes: Any) -> Tensor:
        out = empty_gradient(grad, numbers, size)
        return operator.backward_into(out, grad, numbers, spec_for(attributes))

    name, parameters = f"{operator.name}_with_tap_numbers", _parameters(operator)
    forward = _library.define(
        name,
        f"(Tensor x, {parameters}) -> (Tensor, Tensor)",
        kernel,
        lambda x, *attributes: empty_results(x, operator.their_forward(x, *attributes).shape),
    )
    backward = _library.define(
        f"{name}_backward",
        f"(Tensor grad, Tensor tap_numbers, SymInt[] size, {parameters}) -> Tensor",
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
