"""The operators as `torch.ops.ndpool`, for `torch.compile` to put in its graphs.

They have reverse-mode gradients only. `_context` keeps them out of every other transform, where a
custom operator would silently drop a tangent.
"""

from typing import Any

import torch
from torch import Tensor

from . import _gradient, _memory_format
from ._operators import OPERATORS, Operator, Unpooling, aten, open_library
from ._stats import Declined, count_fallback

_library = open_library("ndpool", "DEF")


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

    # Inductor may then keep the channels-last buffers that it prefers for convolutions.
    tags = torch.Tag.flexible_layout, torch.Tag.pt2_compliant_tag
    _library.define(name + schema, tags=tags)
    for device in ("CPU", "CUDA"):
        _library.impl(name, kernel, device)
    torch.library.register_fake(f"ndpool::{name}", fake, lib=_library)
    return getattr(torch.ops.ndpool, name).default


def _define_with_gradient(operator: Operator) -> Any:
    parameters = aten(operator.aten_name)._schema.arguments[1:]
    attributes = ", ".join(f"{_type_name(each.real_type)} {each.name}" for each in parameters)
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
    torch.library.register_autograd(
        forward,
        lambda ctx, grad, *_: _gradient.gradients(ctx, grad, backward),
        setup_context=lambda ctx, inputs, output: _gradient.save(ctx, operator, inputs, output),
        lib=_library,
    )
    return forward


def _type_name(kind: Any) -> str:
    if isinstance(kind, torch.ListType):
        return f"{_type_name(kind.getElementType())}[]"
    if isinstance(kind, torch.OptionalType):
        return f"{_type_name(kind.getElementType())}?"
    return "SymInt" if isinstance(kind, torch.SymIntType) else str(kind)


# Inductor fuses a mean with its neighbours, so a global average stays with it.
GRAPH_OPS = {
    name: _define_with_gradient(operator)
    for name, operator in OPERATORS.items()
    if not name.startswith("global")
}
