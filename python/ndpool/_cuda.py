"""Asks PyTorch and CuPy for what DLPack does not give: the current stream, and new arrays.

`name` is an argument's, for errors.
"""

import sys
from typing import Any

# What DLPack's `stream` argument takes beside a stream's address.
_NO_WAIT = -1
_LEGACY_STREAM = 1
_PER_THREAD_STREAM = 2


class _PyTorch:
    def __init__(self, torch: Any) -> None:
        self.torch = torch

    def stream(self, tensor: Any) -> int:
        return int(self.torch.cuda.current_stream(tensor.device).cuda_stream)

    def capsule(self, tensor: Any, stream: int) -> Any:
        # PyTorch refuses the per-thread stream, but that always waits for the legacy one.
        if stream == _PER_THREAD_STREAM:
            stream = _LEGACY_STREAM
        with self.torch.cuda.device(tensor.device):
            return tensor.detach().__dlpack__(stream=stream)

    def empty(
        self, model: Any, shape: list[int], byte_strides: list[int], dtype: str, _: int
    ) -> tuple[Any, int]:
        kind = getattr(self.torch, dtype)
        strides = [stride // kind.itemsize for stride in byte_strides]
        tensor = self.torch.empty_strided(shape, strides, dtype=kind, device=model.device)
        return tensor, tensor.data_ptr()


class _CuPy:
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def stream(self, array: Any) -> int:
        with array.device:
            return int(self.cupy.cuda.get_current_stream().ptr)

    def capsule(self, array: Any, stream: int) -> Any:
        with array.device:
            return array.__dlpack__(stream=stream)

    def empty(
        self, model: Any, shape: list[int], byte_strides: list[int], dtype: str, size: int
    ) -> tuple[Any, int]:
        with model.device:
            memory = self.cupy.cuda.alloc(size)
            array = self.cupy.ndarray(tuple(shape), dtype, memory, tuple(byte_strides))
        return array, memory.ptr


def _library(name: str, array: Any) -> _PyTorch | _CuPy:
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return _PyTorch(torch)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return _CuPy(cupy)
    raise TypeError(
        f"{name} is a CUDA array of type {type(array).__name__}, but only PyTorch's and CuPy's "
        f"are taken; pass torch.from_dlpack({name}) or cupy.from_dlpack({name})"
    )


def current_stream(name: str, array: Any) -> int:
    return _library(name, array).stream(array)


def capsule_of(name: str, array: Any) -> Any:
    """No stream waits for it yet. `order` does that if the work goes on another."""
    return _library(name, array).capsule(array, _NO_WAIT)


def order(producer_name: str, producer: Any, consumer_name: str, consumer: Any) -> None:
    """Makes the consumer's current stream wait for the work queued on the producer's."""
    stream = current_stream(consumer_name, consumer)
    if stream != current_stream(producer_name, producer):
        _library(producer_name, producer).capsule(producer, stream or _LEGACY_STREAM)


def empty(
    name: str, model: Any, shape: list[int], byte_strides: list[int], dtype: str, size: int
) -> tuple[Any, int]:
    """A dense array of `size` bytes from the library and the device of `model`, and its address."""
    return _library(name, model).empty(model, shape, byte_strides, dtype, size)
