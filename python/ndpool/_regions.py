"""A region of an array is a tuple of slices, each with a start and a stop."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import TypeAlias

Region: TypeAlias = tuple[slice, ...]


def whole(shape: Sequence[int]) -> Region:
    return tuple(slice(0, length) for length in shape)


def shape_of(region: Region) -> tuple[int, ...]:
    return tuple(cut.stop - cut.start for cut in region)


def within(region: Region, outer: Region) -> Region:
    """`region`, counted from the start of `outer`."""
    pairs = zip(region, outer, strict=True)
    return tuple(slice(cut.start - origin.start, cut.stop - origin.start) for cut, origin in pairs)


def tiles(region: Region, tile: Sequence[int], order: Sequence[int]) -> Iterator[Region]:
    """Covers `region`. The last axis of `order` changes fastest."""
    for starts in product(*(range(region[i].start, region[i].stop, tile[i]) for i in order)):
        start = dict(zip(order, starts, strict=True))
        yield tuple(
            slice(start[i], min(start[i] + tile[i], cut.stop)) for i, cut in enumerate(region)
        )


def runs(cut: slice, length: int) -> Iterator[tuple[slice, slice]]:
    """The parts of an axis that `cut` holds, each with its place in `cut`.

    Where padding wraps, `cut` may reach past either end of the axis.
    """
    start = cut.start
    while start < cut.stop:
        first = start % length
        count = min(length - first, cut.stop - start)
        yield slice(first, first + count), slice(start - cut.start, start - cut.start + count)
        start += count
