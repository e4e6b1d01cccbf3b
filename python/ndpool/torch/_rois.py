"""`roi_pool` and `roi_align` with autograd, as `torch.ops.ndpool.rois` and its gradient."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core import RoiSpec
from .._types import PerAxis
from . import _library
from ._memory_format import empty_in_order_of
from ._pool import check_operands, refuse_tangent

Boxes = Tensor | Sequence[Tensor]

# The arguments of `RoiSpec`.
_SPEC = "str method, int[] output_size, float spatial_scale, int sampling_ratio, bool aligned"


def _empty_result(x: Tensor, boxes: Tensor, method: str, bins: Sequence[int], *_: Any) -> Tensor:
    return empty_in_order_of(x, (boxes.shape[0], x.shape[1], *bins), x.dtype)


def _pool(x: Tensor, boxes: Tensor, *fields: Any) -> Tensor:
    spec = RoiSpec(*fields)
    spec.check(x.detach(), boxes.detach())
    out = _empty_result(x, boxes, *fields)
    spec.pool(x.detach(), boxes, out, torch.get_num_threads())
    return out


def _empty_gradient(grad: Tensor, size: Sequence[int], *_: Any) -> Tensor:
    return empty_in_order_of(grad, size, grad.dtype)


def _pool_backward(
    grad: Tensor, size: Sequence[int], x: Tensor | None, boxes: Tensor, *fields: Any
) -> Tensor:
    out = _empty_gradient(grad, size)
    given = tuple(size) if x is None else x
    return RoiSpec(*fields).backward(given, grad, boxes, out, torch.get_num_threads())


POOL = _library.define("rois", f"(Tensor x, Tensor boxes, {_SPEC}) -> Tensor", _pool, _empty_result)
POOL_BACKWARD = _library.define(
    "rois_backward",
    f"(Tensor grad, SymInt[] size, Tensor? x, Tensor boxes, {_SPEC}) -> Tensor",
    _pool_backward,
    _empty_gradient,
)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, boxes, *ctx.fields = inputs
    ctx.size = x.shape
    ctx.save_for_backward(x if ctx.fields[0] == "max" else None, boxes)


def _gradients(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return POOL_BACKWARD(grad, ctx.size, *ctx.saved_tensors, *ctx.fields), *[None] * 6


_library.define_gradient(POOL, _save, _gradients)
_library.refuse_gradient(POOL_BACKWARD)


def _numbered(boxes: Boxes) -> Tensor:
    """A list has the corners of the boxes of each image."""
    if isinstance(boxes, Tensor):
        return boxes
    if not boxes or not all(isinstance(each, Tensor) and each.shape[1:] == (4,) for each in boxes):
        raise TypeError("boxes must be a tensor of shape (K, 5), or for each image one of (K, 4)")
    # Half floats cannot count far.
    dtype = torch.promote_types(boxes[0].dtype, torch.float32)
    pad = torch.nn.functional.pad
    return torch.cat([pad(each.to(dtype), (1, 0), value=i) for i, each in enumerate(boxes)])


def _rois(x: Tensor, boxes: Boxes, method: str, output_size: PerAxis, *fields: Any) -> Tensor:
    check_operands(x)
    refuse_tangent("roi_pool" if method == "max" else "roi_align", x)
    bins = output_size if isinstance(output_size, Sequence) else (output_size,) * 2
    result: Tensor = POOL(x, _numbered(boxes).detach(), method, bins, *fields)
    return result


def roi_pool(x: Tensor, boxes: Boxes, output_size: PerAxis, spatial_scale: float = 1.0) -> Tensor:
    """`ndpool.roi_pool` with autograd, also under `torch.compile`. It is for the CPU only.

    As in torchvision, `boxes` may also be a list with a tensor of shape (K, 4) for each image.

    >>> roi_pool(torch.arange(16.0).view(1, 1, 4, 4), [torch.tensor([[0.0, 0, 3, 1]])], (1, 2))
    tensor([[[[5., 7.]]]])
    """
    return _rois(x, boxes, "max", output_size, spatial_scale, -1, False)


def roi_align(
    x: Tensor,
    boxes: Boxes,
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """`ndpool.roi_align` with autograd. See `roi_pool` for the rest.

    >>> x = torch.ones(1, 1, 1, 3, requires_grad=True)
    >>> roi_align(x, torch.tensor([[0.0, 0, 0, 1, 0]]), 1).sum().backward()
    >>> x.grad
    tensor([[[[0.5000, 0.5000, 0.0000]]]])
    """
    return _rois(x, boxes, "bilinear_avg", output_size, spatial_scale, sampling_ratio, aligned)
