"""Reads and writes an array a region at a time.

A .npy file is not mapped, because the pages of a mapping count as the process's memory.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np
from numpy.typing import NDArray

from .._regions import Region, shape_of
from . import files, zarr_store

# Shorter reads are dominated by the call.
RUN_BYTES = 16 << 10


class Reader(Protocol):
    shape: tuple[int, ...]
    # The axes from outermost to innermost.
    order: tuple[int, ...]
    # The shape that is best read in one piece, and what decoding such a piece takes.
    block: tuple[int, ...]
    decoding_bytes: int

    def read(self, region: Region) -> NDArray[Any]: ...


class Writer(Protocol):
    def write(self, region: Region, values: NDArray[Any]) -> None: ...


class _Npy:
    """The array that starts at `offset` in `file`."""

    decoding_bytes = 0

    def __init__(
        self, file: BinaryIO, offset: int, model: NDArray[Any], order: tuple[int, ...]
    ) -> None:
        self.file, self.offset, self.order = file, offset, order
        self.shape: tuple[int, ...] = model.shape
        self.dtype = model.dtype
        block, wanted = [1] * model.ndim, RUN_BYTES // model.itemsize
        for axis in reversed(order):
            block[axis] = max(min(model.shape[axis], wanted), 1)
            wanted //= block[axis]
        self.block: tuple[int, ...] = tuple(block)

    def read(self, region: Region) -> NDArray[Any]:
        values = np.empty([shape_of(region)[axis] for axis in self.order], self.dtype)
        for run in self._seek_runs(region, values):
            if self.file.readinto(run) != run.size:  # type: ignore[attr-defined]
                raise OSError("it became shorter while it was read")
        if not self.dtype.isnative:
            values = values.byteswap(inplace=True).view(self.dtype.newbyteorder())
        return values.transpose(np.argsort(self.order))

    def write(self, region: Region, values: NDArray[Any]) -> None:
        for run in self._seek_runs(region, np.ascontiguousarray(values.transpose(self.order))):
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


class _InMemory:
    """An image, which is decoded and encoded whole."""

    decoding_bytes = 0

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self.shape: tuple[int, ...] = array.shape
        self.order: tuple[int, ...] = tuple(range(array.ndim))
        self.block: tuple[int, ...] = (1,) * array.ndim

    def read(self, region: Region) -> NDArray[Any]:
        return self.array[region]

    def write(self, region: Region, values: NDArray[Any]) -> None:
        self.array[region] = values


def open_reader(array: Any) -> AbstractContextManager[Reader]:
    """`array` is that of `files.read`."""
    if isinstance(array, np.memmap) and array.ndim > 0:
        return _read_npy(array)
    if isinstance(array, np.ndarray):
        return nullcontext(_InMemory(array))
    return zarr_store.open_reader(array)


@contextmanager
def _read_npy(mapped: Any) -> Iterator[Reader]:
    order = tuple(range(mapped.ndim))
    with Path(mapped.filename).open("rb") as file:
        yield _Npy(file, mapped.offset, mapped, order if mapped.flags.c_contiguous else order[::-1])


@contextmanager
def open_writer(
    path: Path,
    draft: Path,
    source: files.Contents,
    model: NDArray[Any],
    order: tuple[int, ...],
    chunks: Sequence[int],
    pool_fill: Callable[[Any], Any] | None,
) -> Iterator[Writer]:
    """Makes `draft` an array like `model`, in the format that `path` names."""
    if zarr_store.names_zarr(path):
        yield zarr_store.Writer(draft, source.array, model, chunks, pool_fill)
        return
    with draft.open("wb") as file:
        if path.suffix.lower() == ".npy":
            header = {
                "descr": np.lib.format.dtype_to_descr(model.dtype),
                "fortran_order": order[0] != 0,
                "shape": model.shape,
            }
            np.lib.format.write_array_header_1_0(file, header)
            yield _Npy(file, file.tell(), model, order)
        else:
            files.writer(path, replace(source, array=model))  # Refuses before the work is done.
            image = _InMemory(np.empty(model.shape, model.dtype))
            yield image
            files.writer(path, replace(source, array=image.array))(file)
