"""`segment_pool` with autograd, as `torch.ops.ndpool.segment_pool` and its gradient."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _core, _training
from .._segments import segment_spec
from .._types import Scalar
from . import _library, _spec_text
from ._memory_format import empty_in_order_of
from ._pool import check_operands, refuse_tangent
from ._spec_ops import spec_for


def _empty_results(
    x: Tensor, text: str, starts: Tensor, ends: Tensor | None, where: Any, weights: Any
) -> tuple[Tensor, Tensor]:
    """The second is empty unless the spec asks for indices."""
    spec = spec_for(text, where, weights)
    (axis,) = spec.axes or ()
    if not -x.ndim <= axis < x.ndim:
        raise ValueError(f"axis is {axis} but x has {x.ndim} axes; name one of them")
    shape: list[Any] = list(x.shape)
    shape[axis] = torch.sym_max(starts.numel() - int(ends is None), 0)
    values = empty_in_order_of(x, shape, getattr(torch, _core.result_type(spec, x.dtype)))
    if spec.return_indices:
        return values, empty_in_order_of(x, shape, getattr(torch, spec.index_dtype))
    return values, x.new_empty(0, dtype=torch.bool)


def _pool(x: Tensor, text: str, starts: Any, ends: Any, *masks: Any) -> tuple[Tensor, Tensor]:
    results = _empty_results(x, text, starts, ends, *masks)
    spec = _spec_text.read(text)
    out = results if spec.return_indices else results[0]
    _core.segment_pool(starts, ends, x.detach(), spec, out, torch.get_num_threads(), *masks)
    return results


def _empty_gradient(
    grad: Tensor, text: str, size: Sequence[int], dtype: torch.dtype, *_: Any
) -> Tensor:
    return empty_in_order_of(grad, size, dtype)


def _pool_backward(grad: Tensor, text: str, size: Sequence[int], dtype: Any, *saved: Any) -> Tensor:
    out = _empty_gradient(grad, text, size, dtype)
    x, starts, ends, where, weights = saved
    given = tuple(size) if x is None else x
    spec, threads = _spec_text.read(text), torch.get_num_threads()
    _core.segment_pool_backward(starts, ends, given, grad, spec, out, threads, where, weights)
    return out


_ARRAYS = "Tensor starts, Tensor? ends, Tensor? where, Tensor? weights"
POOL = _library.define(
    "segment_pool", f"(Tensor x, str spec, {_ARRAYS}) -> (Tensor, Tensor)", _pool, _empty_results
)
POOL_BACKWARD = _library.define(
    "segment_pool_backward",
    f"(Tensor grad, str spec, SymInt[] size, ScalarType dtype, Tensor? x, {_ARRAYS}) -> Tensor",
    _pool_backward,
    _empty_gradient,
)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    x, text, starts, ends, where, weights = inputs
    spec = spec_for(text, where, weights)
    reads_input = _training.saves_input(spec) or _training.saves_argmax(spec)
    ctx.input = text, x.shape, x.dtype
    ctx.save_for_backward(x if reads_input else None, starts, ends, where, weights)


def _gradients(ctx: Any, grad: Tensor, _: Any) -> tuple[Tensor | None, ...]:
    return POOL_BACKWARD(grad, *ctx.input, *ctx.saved_tensors), *[None] * 5


_library.define_gradient(POOL, _save, _gradients)
_library.refuse_gradient(POOL_BACKWARD)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _text_of(op: str, axis: int, fill_value: Scalar | None, **keywords: Any) -> str:
    return repr(segment_spec(op, axis, fill_value, keywords))


def _constant(value: Any) -> Any:
    """With dynamic shapes, `torch.compile` would otherwise take a number for a symbol."""
    if not torch.compiler.is_compiling() or not isinstance(value, (int, float)):
        return value
    from torch.fx.experimental.symbolic_shapes import guard_scalar

    return guard_scalar(value)


def _positions(given: Tensor | Sequence[int]) -> Tensor:
    return torch.as_tensor(given, dtype=None if len(given) > 0 else torch.int64)


def segment_pool(
    x: Tensor,
    op: str,
    starts: Tensor | Sequence[int],
    ends: Tensor | Sequence[int] | None = None,
    *,
    axis: int = 0,
    fill_value: Scalar | None = 0,
    where: Tensor | None = None,
    weights: Tensor | None = None,
    **keywords: Any,
) -> Any:
    """`ndpool.segment_pool` with autograd, also under `torch.compile`. It is for the CPU only.

    >>> x = torch.tensor([1.0, 5.0, 2.0, 4.0], requires_grad=True)
    >>> segment_pool(x, "avg", torch.tensor([0, 2, 3, 4])).sum().backward()
    >>> x.grad
    tensor([0.5000, 0.5000, 1.0000, 1.0000])
    """
    check_operands(x, where, weights)
    refuse_tangent("segment_pool", x)
    given = {"axis": axis, "fill_value": fill_value, **keywords}
    text = _text_of(op, **{name: _constant(value) for name, value in given.items()})
    bounds = _positions(starts), None if ends is None else _positions(ends)
    values, indices = POOL(x, text, *bounds, where, weights)
    return (values, indices) if keywords.get("return_indices") else values
