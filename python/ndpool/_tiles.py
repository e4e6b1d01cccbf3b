"""Pools one tile of the result from arrays that are read a region at a time."""

from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._core import Regions
from ._regions import Region, runs, shape_of, tiles

# The input, `where` and `weights`.
Operands: TypeAlias = tuple[NDArray[Any], NDArray[Any] | None, NDArray[Any] | None]


def stand_in(array: Any) -> NDArray[Any] | None:
    """An array of the same type and shape that takes no memory."""
    if array is None:
        return None
    return np.broadcast_to(np.zeros((), array.dtype.newbyteorder("=")), array.shape)


def gather(
    read: Callable[[Region], NDArray[Any]], shape: Sequence[int], region: Region
) -> NDArray[Any]:
    """A region of the input's cells, from an array of `shape` that broadcasts to the input."""
    pairs = zip(region[len(region) - len(shape) :], shape, strict=True)
    own = tuple(slice(0, 1) if length == 1 else cut for cut, length in pairs)
    parts = [
        list(runs(cut, length)) or [(slice(0, 0), slice(0, 0))]
        for cut, length in zip(own, shape, strict=True)
    ]
    values = None
    for run in product(*parts):
        part = np.asarray(read(tuple(source for source, _ in run)))
        if part.shape == shape_of(own):
            values = part
            break
        if values is None:
            values = np.empty_like(part, shape=shape_of(own))
        values[tuple(place for _, place in run)] = part
    assert values is not None
    return values if values.shape == shape_of(region) else np.broadcast_to(values, shape_of(region))


def pool_tile(
    regions: Regions,
    read: Callable[[Region], Operands],
    outputs: Region,
    piece: Sequence[int],
    order: Sequence[int],
    advance: Callable[[float], None] = lambda _: None,
) -> tuple[NDArray[Any], ...]:
    """Reads no more than `piece` at once. `advance` is told of each share that is done."""
    inputs = regions.inputs_of(outputs)
    shape = shape_of(inputs)
    if 0 in shape or all(length <= most for length, most in zip(shape, piece, strict=True)):
        results = regions.pool(*read(inputs), outputs, 0)
        advance(1)
        return results
    total = None
    for part in tiles(inputs, piece, order):
        reduced = regions.reduce(*read(part), part, outputs)
        if total is None:
            total = reduced
        else:
            regions.merge(total, reduced, outputs)
        advance(prod(shape_of(part)) / prod(shape))
    assert total is not None
    return regions.finish(total, outputs)
