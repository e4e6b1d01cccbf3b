"""A layer's arrays in one layout, which all contenders share, and the check of their results."""

import math
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from bench import reference
from bench.layers import Layer
from bench.reference import Array

ALIGNMENT = 64
DTYPES = {"float32": np.float32, "bfloat16": ml_dtypes.bfloat16, "uint8": np.uint8}


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Row-major and uninitialised, with spare bytes after it, which XNNPACK and the floor touch."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 2 * ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % ALIGNMENT
    raw[start + size :] = 0
    return np.ndarray(shape, dtype, buffer=raw, offset=start)


def _random(shape: tuple[int, ...], dtype: str, rng: np.random.Generator) -> Array:
    values = aligned(shape, np.float32)
    rng.random(dtype=np.float32, out=values)
    if dtype == "uint8":
        values *= 256
    else:  # Both signs, so that padding with zeros in place of -inf shows.
        values -= 0.5
    if dtype == "float32":
        return values
    converted = aligned(shape, DTYPES[dtype])
    converted[...] = values
    return converted


@dataclass(frozen=True)
class Data:
    """A layer's random operands and expected results, all row-major."""

    input: Array
    gradient: Array | None
    indices: Array | None
    result: Array

    @classmethod
    def make(cls, layer: Layer) -> "Data":
        rng = np.random.default_rng(0)
        x = _random(layer.shape, layer.dtype, rng)
        wide = x.astype(np.float32, copy=False)
        has_indices = layer.reduction == "max" and layer.direction != "forward"
        indices = reference.winners(wide, layer) if has_indices else None
        if layer.direction != "backward":
            return cls(x, None, indices, reference.pool(wide, layer))
        gradient = _random(layer.pooled_shape, layer.dtype, rng)
        if indices is None:
            return cls(x, gradient, None, reference.average_gradient(gradient, layer))
        return cls(x, gradient, indices, reference.max_gradient(gradient, indices, layer))


class Problem:
    """Every array has the axes N, C, ... whatever its order in memory.

    A forward pass reads `full` and writes `pooled`; a backward pass does the opposite.
    """

    def __init__(self, layer: Layer, data: Data, channels_last: bool) -> None:
        self.layer = layer
        self.channels_last = channels_last and layer.channels > 1  # One channel has one order.
        dtype = DTYPES[layer.dtype]
        self.forward_input = self._arranged(data.input) if self.channels_last else data.input
        self.indices = None if data.indices is None else self._arranged(data.indices)
        if data.gradient is None:
            self.full = self.forward_input
            self.pooled = self.result = self.empty(layer.pooled_shape, dtype)
        else:
            self.pooled = self._arranged(data.gradient)
            self.full = self.result = self.empty(layer.shape, dtype)
        self._expected_indices = data.indices if layer.direction == "indices" else None
        self._expected = np.ascontiguousarray(self.in_memory_order(data.result), np.float32)

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        if not self.channels_last:
            return aligned(shape, dtype)
        return self.in_axis_order(aligned((shape[0], *shape[2:], shape[1]), dtype))

    def in_memory_order(self, array: Array) -> Array:
        return np.moveaxis(array, 1, -1) if self.channels_last else array

    def in_axis_order(self, array: Array) -> Array:
        return np.moveaxis(array, -1, 1) if self.channels_last else array

    def _arranged(self, array: Array) -> Array:
        copy = self.empty(array.shape, array.dtype)
        copy[...] = array
        return copy

    def poison(self) -> None:
        """Overwrites the outputs, so that no contender passes on another's result."""
        self.in_memory_order(self.result).view(np.uint8).fill(0xFF)  # NaN in both float types
        if self.layer.direction == "indices" and self.indices is not None:
            self.indices.fill(-1)

    def _tolerance(self, strict: bool) -> tuple[float, float]:
        """Absolute and relative."""
        if self.layer.reduction == "max" and self.layer.direction != "backward":
            return 0, 0
        if self.layer.dtype == "uint8":
            return (0 if strict else 1), 0  # Peers round halves in other ways.
        if self.layer.dtype == "bfloat16":
            return (1e-5, 2**-8) if strict else (2**-9, 2**-7)
        return 3e-6, 1e-6

    def fault(self, result: Array, indices: Array | None, strict: bool) -> str | None:
        """What is wrong with a contender's outputs, if anything."""
        if result.shape != self.result.shape or result.dtype != self.result.dtype:
            return f"its result is {result.dtype} {result.shape}"
        stored = self.in_memory_order(result)
        if not stored.flags.c_contiguous:
            return "its result is in another layout"
        absolute, relative = self._tolerance(strict)
        got, expected = stored.reshape(-1), self._expected.reshape(-1)
        block = 1 << 16  # Temporaries of this size stay in cache.
        for start in range(0, got.size, block):
            a = got[start : start + block].astype(np.float32, copy=False)
            b = expected[start : start + block]
            close = np.abs(a - b) <= absolute + relative * np.abs(b) if absolute else a == b
            if not close.all():
                first = int(close.argmin())
                cell = tuple(map(int, np.unravel_index(start + first, stored.shape)))
                return f"it gives {a[first]} for {b[first]} at {cell} in memory order"
        if indices is not None and self._expected_indices is not None:
            wrong = np.count_nonzero(indices != self._expected_indices)
            if wrong:
                return f"{wrong} of its indices are wrong"
        return None
