"""cuDNN's pooling, which PyTorch ships but does not call."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from ctypes import byref, c_float, c_int, c_void_p

import torch

from bench.gpu.case import Case, Tensors

_TYPES = {torch.float32: 0, torch.float16: 2, torch.bfloat16: 9}
_MAX, _AVERAGE_WITH_PADDING, _AVERAGE_WITHOUT_PADDING = 0, 1, 2
_PROPAGATE_NAN = 1


@functools.cache
def _library() -> ctypes.CDLL:
    """PyTorch has loaded it already, so its name is enough."""
    library = ctypes.CDLL("libcudnn.so.9")
    library.cudnnGetErrorString.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), name)(*arguments):
        raise RuntimeError(f"{name}: {_library().cudnnGetErrorString(status).decode()}")


def _create(name: str) -> c_void_p:
    made = c_void_p()
    _call(name, byref(made))
    return made


@functools.cache
def _handle() -> c_void_p:
    """It uses the default stream, as PyTorch does here."""
    return _create("cudnnCreate")


def _ints(values: Sequence[int]) -> object:
    return (c_int * len(values))(*values)


def _described(tensor: torch.Tensor) -> tuple[c_void_p, c_void_p]:
    descriptor = _create("cudnnCreateTensorDescriptor")
    layout = tensor.dim(), _ints(tensor.shape), _ints(tensor.stride())
    _call("cudnnSetTensorNdDescriptor", descriptor, _TYPES[tensor.dtype], *layout)
    return descriptor, c_void_p(tensor.data_ptr())


def prepare(case: Case, expected: Tensors) -> Callable[[], Tensors]:
    layer = case.layer
    if layer.direction == "indices" or layer.is_dilated or not layer.has_kernel:
        raise RuntimeError("it has no indices, dilation or adaptive windows")
    mode = _AVERAGE_WITH_PADDING if layer.count_include_pad else _AVERAGE_WITHOUT_PADDING
    pooling = _create("cudnnCreatePoolingDescriptor")
    window = map(_ints, (case.kernel, case.padding, case.stride))
    mode = _MAX if layer.reduction == "max" else mode
    _call("cudnnSetPoolingNdDescriptor", pooling, mode, _PROPAGATE_NAN, case.rank, *window)

    one, zero = byref(c_float(1)), byref(c_float(0))
    is_backward = layer.direction == "backward"
    pooled = torch.empty_like(case.operands[1] if is_backward else expected[0])
    forward = (one, *_described(case.x), zero, *_described(pooled))
    if case.x.device.type != "cuda":
        raise RuntimeError("it needs a GPU")

    def run_forward() -> Tensors:
        _call("cudnnPoolingForward", _handle(), pooling, *forward)
        return (pooled,)

    if not is_backward:
        return run_forward
    result = torch.empty_like(case.x)
    read = (*run_forward(), case.operands[1], case.x)
    sources = [part for tensor in read for part in _described(tensor)]
    backward = (one, *sources, zero, *_described(result))

    def run_backward(_kept_alive: Tensors = read) -> Tensors:
        _call("cudnnPoolingBackward", _handle(), pooling, *backward)
        return (result,)

    return run_backward
