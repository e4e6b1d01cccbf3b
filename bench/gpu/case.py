"""The benchmark's layers as tensors, and PyTorch's way to compute them."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from bench.gpu.layers import batched
from bench.layers import Layer

Tensors = tuple[torch.Tensor, ...]


class Case:
    """It has at least two pooled axes, as PyTorch and cuDNN have no channels-last form of one."""

    def __init__(self, layer: Layer, channels_last: bool, device: str) -> None:
        dtype = getattr(torch, layer.dtype)
        self.layer = layer = batched(layer) if device == "cuda" else layer
        self.rank = max(layer.rank, 2)
        self.kernel, self.stride = self.each("kernel", 1), self.each("stride", 1)
        self.padding, self.dilation = self.each("before", 0), self.each("dilation", 1)

        def random(lengths: list[int]) -> torch.Tensor:
            shape = [layer.batch, layer.channels, *lengths]
            if not channels_last:
                return torch.randn(shape, dtype=dtype, device=device)
            stored = [shape[0], *lengths, shape[1]]
            return torch.randn(stored, dtype=dtype, device=device).movedim(-1, 1)

        torch.manual_seed(0)
        self.x = random(self.each("input", 1))
        self.operands: Tensors = (self.x,)
        if layer.direction == "backward":
            self.operands += (random(self.each("output", 1)),)
            if layer.reduction == "max":
                self.operands += (self._with_indices(self.x)[1],)

    def each(self, field: str, extra: int) -> list[int]:
        return [extra] * (self.rank - self.layer.rank) + self.layer.each(field)

    def _with_indices(self, x: torch.Tensor) -> Tensors:
        if self.layer.adaptive:
            adaptive = getattr(F, f"adaptive_max_pool{self.rank}d_with_indices")
            return tuple(adaptive(x, self.each("output", 1)))
        function = getattr(F, f"max_pool{self.rank}d_with_indices")
        return tuple(function(x, *self._window(), self.dilation, self.layer.ceil_mode))

    def _window(self) -> tuple[list[int], ...]:
        return self.kernel, self.stride, self.padding

    def eager(self) -> Callable[..., Tensors]:
        """A function of the operands, which torch.compile can trace."""
        layer, rank, window = self.layer, self.rank, self._window()
        axes, cells = tuple(range(2, 2 + rank)), math.prod(layer.each("input"))
        rest: tuple[Any, ...] = (self.dilation, layer.ceil_mode)
        if layer.reduction == "avg":
            rest = (layer.ceil_mode, layer.count_include_pad, None)

        if layer.direction == "indices":
            return lambda x: self._with_indices(x)
        if layer.direction == "backward" and layer.adaptive and layer.reduction == "max":
            scatter = getattr(torch.ops.aten, f"adaptive_max_pool{rank}d_backward")
            return lambda x, grad, indices: (scatter(grad, x, indices),)
        if layer.direction == "backward" and layer.is_global:
            return lambda x, grad: (torch.empty_like(x).copy_(grad / cells),)
        if layer.direction == "backward" and layer.adaptive:
            spread = getattr(torch.ops.aten, f"_adaptive_avg_pool{rank}d_backward")
            return lambda x, grad: (spread(grad, x),)
        if layer.direction == "backward":
            name = "max_pool{}d_with_indices" if layer.reduction == "max" else "avg_pool{}d"
            backward = getattr(torch.ops.aten, f"{name.format(rank)}_backward")
            return lambda x, grad, *indices: (backward(grad, x, *window, *rest, *indices),)
        if layer.is_global:
            reduce = getattr(torch, "amax" if layer.reduction == "max" else "mean")
            return lambda x: (reduce(x, axes, True),)
        if layer.adaptive:
            adaptive = getattr(F, f"adaptive_{layer.reduction}_pool{rank}d")
            size = self.each("output", 1)
            return lambda x: (adaptive(x, size),)
        sliding = getattr(F, f"{layer.reduction}_pool{rank}d")
        return lambda x: (sliding(x, *window, *rest),)

    def compiled(self) -> Callable[..., Tensors]:
        # Otherwise layers that share a function would count as its recompilations.
        torch.compiler.reset()
        # A tuning that was made while other processes used the GPU must not be kept.
        untuned: Any = {"autotune_local_cache": False}
        return torch.compile(self.eager(), dynamic=False, fullgraph=True, options=untuned)
