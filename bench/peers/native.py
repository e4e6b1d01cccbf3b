"""Loads the modules built from ../native: ndpool, the floor, oneDNN and XNNPACK."""

import ctypes
import weakref
from collections.abc import Iterator
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

from bench.contender import Form, Library, Outputs
from bench.layers import Axis
from bench.problem import Problem
from bench.reference import Array

_SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    "error": (c_char_p, []),
    "max_forms": (c_int, []),
    "version": (c_char_p, []),
    "create": (c_void_p, [c_void_p, c_int, c_void_p]),
    "repeat": (c_bool, [c_void_p, c_int64]),
    "describe": (c_char_p, [c_void_p]),
    "workspace_bytes": (c_size_t, [c_void_p]),
    "destroy": (None, [c_void_p]),
}


def _pack(problem: Problem, threads: int, avx2_only: bool) -> ctypes.Array[c_int64]:
    """`bench::Problem`, whose fields are all eight bytes wide."""

    def array(values: Array | None) -> list[int]:
        return [0, 0] if values is None else [values.ctypes.data, values.nbytes]

    layer = problem.layer
    fields = [
        ["max", "avg"].index(layer.reduction),
        ["forward", "indices", "backward"].index(layer.direction),
        ["float32", "bfloat16", "uint8"].index(layer.dtype),
        *(layer.adaptive, layer.ceil_mode, layer.count_include_pad),
        *(problem.channels_last, threads, avx2_only),
        *(layer.batch, layer.channels, layer.rank),
        *(value for axis in layer.axes for value in axis),
        *[0] * (len(Axis._fields) * (3 - layer.rank)),
        *array(problem.full),
        *array(problem.pooled),
        *array(problem.indices),
    ]
    return (c_int64 * len(fields))(*fields)


class Native(Library):
    def __init__(self, name: str, path: Path, avx2_only: bool) -> None:
        self._name = name
        self._avx2_only = avx2_only
        self._module = ctypes.CDLL(str(path))
        for function, (result, arguments) in _SIGNATURES.items():
            bound = getattr(self._module, f"bench_{function}")
            bound.restype, bound.argtypes = result, arguments
        self.version = self._module.bench_version().decode()
        self._raise_error()
        if name == "xnnpack":
            self.thread_pool = "pthreadpool"

    def _raise_error(self) -> None:
        if message := self._module.bench_error():
            raise RuntimeError(message.decode())

    def forms(self, problem: Problem, threads: int) -> Iterator[Form]:
        packed = _pack(problem, threads, self._avx2_only)
        for number in range(self._module.bench_max_forms()):
            handle = self._module.bench_create(packed, number, problem.forward_input.ctypes.data)
            self._raise_error()
            if handle:
                yield self._form(handle, problem)

    def _form(self, handle: int, problem: Problem) -> Form:
        # In place of indices, oneDNN saves a byte per output that only it can read.
        lacks_indices = self._name == "onednn" and problem.layer.direction == "indices"

        def run(calls: int) -> None:
            if not self._module.bench_repeat(handle, calls):
                self._raise_error()

        def outputs() -> Outputs:
            run(1)
            return problem.result, None if lacks_indices else problem.indices

        weakref.finalize(run, self._module.bench_destroy, handle)
        return Form(
            self._module.bench_describe(handle).decode(),
            run,
            None if self._name == "floor" else outputs,
            counted=not lacks_indices,
            workspace_bytes=self._module.bench_workspace_bytes(handle),
        )
