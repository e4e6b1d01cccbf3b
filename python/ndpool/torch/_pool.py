"""Any `Spec` as a function and as a module."""

from typing import Any

import torch
from torch import Tensor, nn

from .._core import Spec
from . import _context
from ._spec_ops import POOL
from ._spec_transforms import Transformable


def _check_spec(spec: object) -> None:
    if not isinstance(spec, Spec):
        raise TypeError(f"spec is {spec!r}; use an ndpool.Spec, such as Spec('max', kernel=2)")


def _check_tensor(name: str, value: object) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} is a {type(value).__name__}; pass torch.as_tensor({name})")


def check_operands(x: Tensor, where: Tensor | None = None, weights: Tensor | None = None) -> None:
    _check_tensor("x", x)
    if x.is_quantized:
        raise TypeError("x is a quantised tensor; pass it to ndpool.pool, or pass x.dequantize()")
    if where is not None:
        _check_tensor("where", where)
    if weights is not None:
        _check_tensor("weights", weights)
        if _context.needs_gradient(weights):
            raise ValueError("weights requires grad, but gets no gradient; pass weights.detach()")


def refuse_tangent(name: str, x: Tensor) -> None:
    """A custom operator would drop it in silence."""
    unpack_dual: Any = torch.autograd.forward_ad.unpack_dual
    if _context.is_transformed() and unpack_dual(x).tangent is not None:
        raise NotImplementedError(
            f"ndpool.torch.{name} has no forward-mode derivative; use backward"
        )


def pool(
    x: Tensor, spec: Spec, *, where: Tensor | None = None, weights: Tensor | None = None
) -> Any:
    """`ndpool.pool` with autograd, also under `torch.vmap` and `torch.compile`.

    Returns a tensor in the memory order of `x`, or (values, indices) if the spec has
    `return_indices`. `where` and `weights` broadcast to `x`, and get no gradient.

    >>> x = torch.tensor([1.0, 5.0, 2.0, 4.0], requires_grad=True)
    >>> pool(x, ndpool.Spec("min", (2,), 1, "causal")).sum().backward()
    >>> x.grad
    tensor([2., 0., 2., 0.])
    """
    _check_spec(spec)
    check_operands(x, where, weights)
    is_transformed = _context.is_transformed()
    # Under `vmap`, a tensor does not show that it requires a gradient.
    may_need_gradient = x.requires_grad or (is_transformed and x.is_floating_point())
    text = spec._text
    arguments = x, text, where, weights, may_need_gradient and torch.is_grad_enabled()
    if not is_transformed:
        values, second = POOL(*arguments)
    elif torch.compiler.is_dynamo_compiling():
        from ._in_graph import transformable_pool

        values, second = transformable_pool(*arguments)
    else:
        values, second = Transformable.apply(*arguments)
    # `torch.compile` cannot read any other attribute of a spec.
    return (values, second) if "return_indices=True" in text else values


class Pool(nn.Module):
    """`pool` as a module, which has no parameters.

    >>> Pool(ndpool.Spec("avg", (2,)))(torch.ones(4), where=torch.arange(4) > 1)
    tensor([nan, 1.])
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        _check_spec(spec)
        self.spec = spec

    def forward(self, x: Tensor, where: Tensor | None = None, weights: Tensor | None = None) -> Any:
        return pool(x, self.spec, where=where, weights=weights)

    def extra_repr(self) -> str:
        return repr(self.spec)
