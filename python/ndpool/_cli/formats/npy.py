"""NumPy's .npy files, and other arrays that lie in a file in one piece.

Regions are not read through a mapping, because its pages count as the process's memory.
"""

from collections.abc import Iterator
from itertools import product
from math import prod
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..._regions import Region, shape_of
from ..messages import CommandError, reason
from .lazy import LazyArray, run_block, sliceable


def read(path: Path) -> NDArray[Any]:
    try:
        # Mapping reads the file in place, and checks its length before anything is allocated.
        array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError:
        raise
    except Exception as error:  # A damaged header fails in any of several parsers.
        if "Python objects" in str(error):
            problem = "it holds pickled objects, which are unsafe to load; save a numeric array"
        else:
            problem = f"it is truncated or damaged ({reason(error)})"
        raise CommandError(problem) from error
    if array.dtype == np.dtype("V2"):
        raise CommandError("its type is raw bytes, as bfloat16 is saved; save it as float32")
    return array


def write(array: NDArray[Any], file: BinaryIO) -> None:
    # Given a real file, NumPy writes through C's stdio and can miss a full disk on the last block.
    np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)


class Contiguous:
    """The array like `model` that starts at `offset` in `file`."""

    def __init__(
        self, file: BinaryIO, offset: int, model: NDArray[Any], order: tuple[int, ...]
    ) -> None:
        self.file, self.offset, self.order = file, offset, order
        self.shape, self.dtype = model.shape, model.dtype

    def read(self, region: Region) -> NDArray[Any]:
        values = np.empty([shape_of(region)[axis] for axis in self.order], self.dtype)
        for run in self._seek_runs(region, values):
            if self.file.readinto(run) != run.size:  # type: ignore[attr-defined]
                raise OSError("it became shorter while it was read")
        if not self.dtype.isnative:
            values = values.byteswap(inplace=True).view(self.dtype.newbyteorder())
        return values.transpose(np.argsort(self.order))

    def write(self, region: Region, values: NDArray[Any]) -> None:
        stored = np.ascontiguousarray(values.transpose(self.order), self.dtype)
        for run in self._seek_runs(region, stored):
            self.file.write(run.data)

    def _seek_runs(self, region: Region, stored: NDArray[Any]) -> Iterator[NDArray[np.uint8]]:
        """Moves to each contiguous part of `region` in turn, and gives its bytes in `stored`."""
        if stored.size == 0:
            return
        shape = [self.shape[axis] for axis in self.order]
        cuts = [region[axis] for axis in self.order]
        last_cut = max((i for i, n in enumerate(stored.shape) if n < shape[i]), default=0)
        pitches = [stored.itemsize * prod(shape[i + 1 :]) for i in range(last_cut + 1)]
        runs = stored.reshape(prod(stored.shape[:last_cut]), -1).view(np.uint8)
        outer = product(*(range(cut.start, cut.stop) for cut in cuts[:last_cut]))
        for index, run in zip(outer, runs, strict=True):
            start = (*index, cuts[last_cut].start)
            self.file.seek(self.offset + sum(i * n for i, n in zip(start, pitches, strict=True)))
            yield run


def start_writing(file: BinaryIO, model: NDArray[Any], order: tuple[int, ...]) -> Contiguous:
    """The file is in Fortran's order if `order` is, and otherwise in C's."""
    in_c_order = tuple(range(model.ndim))
    is_fortran = order != in_c_order and order == in_c_order[::-1]
    header = {
        "descr": np.lib.format.dtype_to_descr(model.dtype),
        "fortran_order": is_fortran,
        "shape": model.shape,
    }
    np.lib.format.write_array_header_1_0(file, header)
    return Contiguous(file, file.tell(), model, order if is_fortran else in_c_order)


def as_lazy(array: NDArray[Any] | LazyArray) -> LazyArray:
    """A mapped array must be the whole of its mapping, not a view of it."""
    if isinstance(array, LazyArray):
        return array
    if not isinstance(array, np.memmap) or array.ndim == 0:
        return sliceable(array, None)
    mapped = array
    order = tuple(range(mapped.ndim))[:: 1 if mapped.flags.c_contiguous else -1]

    def read_region(region: Region) -> NDArray[Any]:
        with Path(str(mapped.filename)).open("rb") as file:
            return Contiguous(file, mapped.offset, mapped, order).read(region)

    block = run_block(mapped.shape, mapped.itemsize, order)
    return LazyArray(mapped.shape, mapped.dtype.newbyteorder("="), read_region, order, block)
