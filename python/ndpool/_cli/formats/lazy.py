"""Arrays that stay in their files, and are read a region at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._regions import Region, tiles, whole

# Shorter reads are dominated by the call.
RUN_BYTES = 16 << 10
# What a search holds at a time, unless one block is larger.
PART_BYTES = 2 << 20


@dataclass(frozen=True)
class LazyArray:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[Region], NDArray[Any]]
    # The axes from outermost to innermost.
    order: tuple[int, ...]
    # The shape that is best read in one piece, and what decoding such a piece takes.
    block: tuple[int, ...]
    decoding_bytes: int = 0
    # The memory that the reading library takes, whatever is read. Each figure is measured.
    library_bytes: int = 0
    # The most bytes that `read` holds for each cell on the way to its result.
    temporary_bytes: int = 0

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: object = None) -> NDArray[Any]:
        return np.asarray(self.read(whole(self.shape)), dtype)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return self.read((slice(*rows.indices(self.shape[0])[:2]), *whole(self.shape[1:])))

    def parts(self) -> Iterator[Region]:
        """Regions of whole blocks that cover it, for a search."""
        grid = [-(-length // side) for length, side in zip(self.shape, self.block, strict=True)]
        counts = run_block(grid, prod(self.block) * self.dtype.itemsize, self.order, PART_BYTES)
        part = [count * side for count, side in zip(counts, self.block, strict=True)]
        return tiles(whole(self.shape), part, self.order)

    def converted(
        self, convert: Callable[[NDArray[Any], Region], NDArray[Any]], dtype: DTypeLike
    ) -> "LazyArray":
        """The array whose regions are `convert` of this one's, each given with its place."""
        return replace(
            self,
            dtype=np.dtype(dtype),
            read=lambda region: np.asarray(convert(self.read(region), region), dtype),
            temporary_bytes=self.temporary_bytes + self.dtype.itemsize + 2,
        )

    def rearranged(self, sources: Sequence[int | None]) -> "LazyArray":
        """The array whose axis i is this one's `sources[i]`, or else a new one of length 1."""
        kept = [axis for axis in sources if axis is not None]
        added = tuple(place for place, axis in enumerate(sources) if axis is None)

        def read(region: Region) -> NDArray[Any]:
            own = tuple(region[sources.index(axis)] for axis in range(self.ndim))
            return np.expand_dims(self.read(own).transpose(kept), added)

        return replace(
            self,
            shape=tuple(1 if axis is None else self.shape[axis] for axis in sources),
            read=read,
            order=(*added, *map(sources.index, self.order)),
            block=tuple(1 if axis is None else self.block[axis] for axis in sources),
        )


def run_block(
    shape: Sequence[int], itemsize: int, order: Sequence[int], size: int = RUN_BYTES
) -> tuple[int, ...]:
    """The least block that is worth reading from an array that is stored in one piece."""
    block, wanted = [1] * len(shape), size // itemsize
    for axis in reversed(order):
        block[axis] = max(min(shape[axis], wanted), 1)
        wanted //= block[axis]
    return tuple(block)


def sliceable(array: Any, chunks: Sequence[int] | None, library_bytes: int = 0) -> LazyArray:
    """For another library's array that takes a tuple of slices as its index."""
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    order = tuple(range(len(array.shape)))
    block = tuple(max(length, 1) for length in chunks) if chunks else None
    return LazyArray(
        tuple(array.shape),
        dtype,
        lambda region: np.asarray(array[region], dtype),
        order,
        block or run_block(array.shape, max(dtype.itemsize, 1), order),
        prod(block) * dtype.itemsize if block else 0,
        library_bytes,
    )
