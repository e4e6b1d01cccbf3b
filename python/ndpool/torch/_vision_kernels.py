"""The kernels that `enable` gives torchvision's RoIPool and RoIAlign.

They sit below autograd and autocast. The gradient of RoIPool is a plain scatter, and stays
torchvision's.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from .._core import RoiSpec
from ._override import Kernels, falling_back
from ._stats import Declined, count_run


@contextmanager
def _taking(name: str, array: Tensor, boxes: Tensor) -> Iterator[None]:
    # In a half type, torchvision rounds the boxes' arithmetic to that type too.
    if array.dtype not in (torch.float32, torch.float64) or boxes.dtype != array.dtype:
        raise Declined("the input or the boxes have another type")
    if array.ndim != 4 or boxes.ndim != 2 or array.numel() == 0 or boxes.numel() == 0:
        raise Declined("the input or the boxes are empty, or have another shape")
    try:
        yield
    except ValueError as error:
        if ", 0] is" in str(error):  # torchvision would read or write outside the tensor.
            raise RuntimeError(str(error)) from None
        raise Declined("a box or a size is out of range") from None
    count_run(name)


def _empty_bins(x: Tensor, boxes: Tensor, *bins: int, dtype: torch.dtype | None = None) -> Tensor:
    return x.new_empty((len(boxes), x.shape[1], *bins), dtype=dtype)


def _roi_pool(x: Tensor, boxes: Tensor, scale: float, *bins: int) -> Any:
    with _taking("roi_pool", x, boxes):
        out = _empty_bins(x, boxes, *bins), _empty_bins(x, boxes, *bins, dtype=torch.int32)
        return RoiSpec("max", bins, scale).pool(x.detach(), boxes, out, torch.get_num_threads())


def _roi_align(x: Tensor, boxes: Tensor, scale: float, down: int, across: int, *rest: Any) -> Any:
    with _taking("roi_align", x, boxes):
        spec = RoiSpec("bilinear_avg", (down, across), scale, *rest)
        out = _empty_bins(x, boxes, down, across)
        return spec.pool(x.detach(), boxes, out, torch.get_num_threads())


def _roi_align_backward(grad: Tensor, boxes: Tensor, scale: float, *rest: Any) -> Tensor:
    bins, size, sampling = rest[:2], rest[2:6], rest[6:]
    with _taking("roi_align_backward", grad, boxes):
        spec = RoiSpec("bilinear_avg", bins, scale, *sampling)
        return spec.backward(size, grad, boxes, grad.new_empty(size), torch.get_num_threads())


_OURS: dict[str, Callable[..., Any]] = {
    "roi_pool": _roi_pool,
    "roi_align": _roi_align,
    "_roi_align_backward": _roi_align_backward,
}


def kernels_for(device: str) -> Kernels:
    """There are none unless torchvision is installed, with operators built for this PyTorch."""
    if device != "cpu" or find_spec("torchvision") is None:
        return {}
    try:
        import torchvision  # noqa: F401
    except (ImportError, RuntimeError):
        return {}
    return {
        (name, "CPU"): falling_back(name.lstrip("_"), ours)
        for name, ours in _OURS.items()
        if hasattr(torch.ops.torchvision, name)
    }
