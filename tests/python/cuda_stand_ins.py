"""As much of `torch` and `cupy` as ndpool uses, over the memory of tests/cuda/simulator.cpp.

Importing this puts them in `sys.modules`.
"""

import contextlib
import ctypes
import os
import sys
from ctypes import POINTER, c_int, c_int32, c_void_p, py_object
from types import SimpleNamespace

import numpy as np

CUDA = 2
# What each library has as its current stream, and each (library, stream) that it was asked to sync.
streams = {}
waits = []
current_device = 0


class Controls(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("init_status", "load_status", "launch_status", "captures")),
        ("launches", c_int),
        ("last_device", c_int),
        ("last_stream", c_void_p),
    )


if "NDPOOL_SIMULATOR" in os.environ:
    driver = ctypes.CDLL(os.environ["NDPOOL_SIMULATOR"])
    driver.ndpool_simulator.restype = POINTER(Controls)
    simulator = driver.ndpool_simulator().contents


class Device:
    def __init__(self, index):
        self.index = index

    def __enter__(self):
        global current_device
        self.before, current_device = current_device, self.index

    def __exit__(self, *_):
        global current_device
        current_device = self.before


def allocate(size):
    context, address = c_void_p(), c_void_p()
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), current_device)
    driver.cuCtxPushCurrent_v2(context)
    driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(max(size, 1)))
    driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    raw = (ctypes.c_char * size).from_address(address.value)
    return SimpleNamespace(ptr=address.value, raw=raw, device=Device(current_device))


_pointer_in = ctypes.PYFUNCTYPE(c_void_p, py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class CudaArray:
    """`host` is a NumPy view of its memory."""

    library = "other"

    def __init__(self, shape, dtype, memory, strides):
        self.host = np.ndarray(shape, dtype, memory.raw, strides=strides)
        self.device = memory.device

    @classmethod
    def holding(cls, values, device=0):
        with Device(device):
            memory = allocate(values.nbytes)
        array = cls(values.shape, values.dtype, memory, np.empty_like(values).strides)
        array.host[...] = values
        return array

    @classmethod
    def without_memory(cls):
        return cls((4,), "float32", SimpleNamespace(raw=bytearray(16), device=Device(0)), None)

    def exported(self):
        """A capsule, and the address of its DLTensor."""
        capsule = self.host.__dlpack__()
        tensor = _pointer_in(capsule, b"dltensor")
        (c_int32 * 2).from_address(tensor + 8)[:] = self.__dlpack_device__()
        return capsule, tensor

    def __dlpack__(self, *, stream=None, **_):
        assert stream != 0, "DLPack forbids stream 0"
        if self.library == "torch" and stream == 2:
            raise BufferError("PyTorch refuses the per-thread stream")
        # CuPy compares numbers, so it takes the legacy stream, 1, for another than its default, 0.
        own = streams.get(self.library) or int(self.library == "torch")
        if stream != -1 and (stream or 1) != own:
            waits.append((self.library, stream))
        return self.exported()[0]

    def __dlpack_device__(self):
        return CUDA, self.device.index


class CuPyArray(CudaArray):
    library = "cupy"


class OldTensor(CudaArray):
    """PyTorch's, from before it had DLPack's table of functions."""

    library = "torch"

    def detach(self):
        return self

    def data_ptr(self):
        return self.host.ctypes.data


@ctypes.PYFUNCTYPE(c_int, py_object, POINTER(c_void_p))
def _from_python(tensor, managed):
    # A DLManagedTensorVersioned with no deleter: 32 bytes of header, then the DLTensor.
    capsule, address = tensor.exported()
    block = ctypes.create_string_buffer(bytes(32) + ctypes.string_at(address, 48))
    tensor.__dict__.setdefault("kept", []).append((capsule, block))
    managed[0] = ctypes.addressof(block)
    return 0


@ctypes.PYFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))
def _current_stream(_kind, _index, stream):
    stream[0] = streams.get("torch")
    return 0


_TABLE_NAME = b"dlpack_exchange_api"
_functions = [ctypes.cast(function, c_void_p) for function in (_from_python, _current_stream)]
_table = (c_void_p * 7)(1, None, None, _functions[0], None, None, _functions[1])


class Tensor(OldTensor):
    __dlpack_c_exchange_api__ = ctypes.PYFUNCTYPE(py_object, c_void_p, ctypes.c_char_p, c_void_p)(
        ("PyCapsule_New", ctypes.pythonapi)
    )(_table, _TABLE_NAME, None)


def _empty_strided(shape, strides, *, dtype, device):
    with device:
        memory = allocate(int(np.prod(shape)) * dtype.itemsize)
    return Tensor(shape, dtype, memory, [stride * dtype.itemsize for stride in strides])


sys.modules["cupy"] = SimpleNamespace(
    ndarray=CuPyArray,
    cuda=SimpleNamespace(
        alloc=allocate, get_current_stream=lambda: SimpleNamespace(ptr=streams.get("cupy", 0))
    ),
)
sys.modules["torch"] = SimpleNamespace(
    Tensor=OldTensor,
    empty_strided=_empty_strided,
    cuda=SimpleNamespace(
        device=lambda _: contextlib.nullcontext(),
        current_stream=lambda _: SimpleNamespace(cuda_stream=streams.get("torch", 0)),
    ),
    **{
        name: np.dtype(name)
        for name in ("float32", "float64", "float16", "uint8", "int16", "int32", "int64")
    },
)
