"""Reads an array once, a tile at a time, and writes each shard of each level once.

The tiles go depth first. A shard of one level is whole when the shards under it are, so each level
holds only one shard in memory.
"""

from collections.abc import Callable, Iterator
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import Spec
from .._core import Pyramid, Regions, fill_value_of, is_mergeable, pyramid_specs
from .._regions import Region, shape_of, tiles, whole, within
from .._tiles import stand_in
from . import atomic, tiled
from .formats import ome_zarr, ome_zarr_writer, zarr_store
from .formats.contents import Contents, Spacing, equal_to
from .formats.ome_zarr_writer import Image, Level, WriteShard
from .masks import Masks
from .memory import working_bytes
from .messages import CommandError
from .operands import bytes_per_cell, lazy_operands, read_operands, read_region
from .progress import progress_bar
from .shards import Shape, Sharding, choose_sharding

# The shard that is being written, its compressed chunks and their file, and the next shard with its
# holes filled.
COPIES_IN_FLIGHT = 4
# A quantile or a mode copies each window, and may rank it, in this many bytes for each cell.
RANKING_BYTES = 16
# These take far less time than compressing does, and OpenMP's idle threads would slow that.
QUICK_OPS = ("max", "min", "avg", "sum")


def write(
    source: Contents, first: Spec, levels: int, masks: Masks, output: Path, memory: int
) -> Image:
    """`first` gives the first level after IN."""
    builder = _Builder(source, first, levels, masks, memory)
    image = builder.image(output.stem.removesuffix(".ome"))
    tiled.check_room(output, sum(map(prod, builder.shapes)) * image.dtype.itemsize)
    with (
        atomic.replacing([output]) as drafts,
        atomic.writing(output),
        ome_zarr_writer.open_writer(drafts[output], image) as write_shard,
        progress_bar() as advance,
    ):
        builder.run(write_shard, advance)
    return image


def _factors(first: Spec, rank: int, levels: int) -> Shape:
    """One for each axis of the array."""
    assert isinstance(first.kernel, tuple)
    pooled = (axis % rank for axis in first.axes or ())
    given = dict(zip(pooled, first.kernel, strict=True))
    factors = tuple(given.get(axis) or 1 for axis in range(rank))
    if max(factors) ** levels > 2**60:
        raise CommandError(
            f"--factor {max(factors)} to the power of --levels {levels} is beyond 2^60; lower one"
        )
    return factors


class _Builder:
    def __init__(
        self, source: Contents, first: Spec, levels: int, masks: Masks, memory: int
    ) -> None:
        shape, example = source.array.shape, np.empty(0, source.array.dtype)
        mask_models = [stand_in(each) for each in masks]
        specs = pyramid_specs(first, levels, shape)
        self.source, self.first, self.dims = source, first, source.dims or ()
        self.arrays = lazy_operands(source.array, masks)
        self.factors = _factors(first, len(shape), levels)
        self.dtype = Regions(specs[0], example, shape, *mask_models).empty_results()[0].dtype
        self.fill = self.dtype.type(fill_value_of(first, self.dtype, bool(masks.given())) or 0)
        self.shapes = [shape, *(spec.output_shape(shape) for spec in specs)]
        self.sharding = self._choose_sharding(levels, memory)
        self.pyramid = Pyramid(
            first, levels, self.sharding.tile_levels, example, shape, *mask_models
        )
        # For each level, the shard that the current tile lies under.
        self.open_shards: dict[int, tuple[Region, NDArray[Any]]] = {}

    def _choose_sharding(self, levels: int, memory: int) -> Sharding:
        shape, itemsize = self.shapes[0], self.dtype.itemsize
        budget = working_bytes(memory, self.arrays, zarr_store.LIBRARY_BYTES)
        least_levels = 1
        if not is_mergeable(self.first):
            least_levels = levels
            budget -= RANKING_BYTES * prod(map(min, shape, (each**levels for each in self.factors)))
        tile_bytes = sum(bytes_per_cell(self.arrays)) + COPIES_IN_FLIGHT * itemsize

        def fits(shard: Shape) -> bool:
            held = sum(prod(map(min, shard, each)) for each in self.shapes[1:])
            return prod(shard) * tile_bytes + held * itemsize <= budget

        is_space = [each == "space" for each in ome_zarr.axis_types(self.dims)]
        block = self.arrays["IN"].block
        return choose_sharding(shape, is_space, self.factors, levels, least_levels, block, fits)

    def image(self, name: str) -> Image:
        given = [self.source.spacing.get(dim, Spacing(0, 1)) for dim in self.dims]
        levels = []
        for level, shape in enumerate(self.shapes):
            spacing = [
                each.pooled(0, by**level) for each, by in zip(given, self.factors, strict=True)
            ]
            levels.append(Level(shape, self.sharding.shard_for(shape), spacing))
        source = self.source
        # A true result may well be 0, and must not be taken for a hole.
        has_holes = self.fill != 0 and (source.missing is not None or source.valid is not None)
        values = self.dtype, self.fill, has_holes
        return Image(
            name, self.first.op, self.dims, *values, self.sharding.chunk, levels, source.display
        )

    def run(self, write_shard: WriteShard, advance: Callable[[float], None]) -> None:
        top = self.sharding.tile_levels
        for level, region, values in self._shards_in(top, whole(self.shapes[top])):
            write_shard(level, region, values)
            advance(values.size / prod(self.shapes[0]) if level == 0 else 0)
            del values  # The next tile needs its memory.
        for level, last in enumerate(self.pyramid.finish(), top + 1):
            for region in self._cut(level, whole(last.shape)):
                write_shard(level, region, last[region])

    def _cut(self, level: int, region: Region) -> Iterator[Region]:
        return tiles(region, self.sharding.shard_for(self.shapes[level]), range(len(region)))

    def _shards_in(self, level: int, region: Region) -> Iterator[tuple[int, Region, NDArray[Any]]]:
        """Each shard in this region of a level, after all those that lie under it."""
        for shard in self._cut(level, region):
            if level == 0:
                yield 0, shard, self._pool_tile(shard)
                continue
            self.open_shards[level] = shard, np.empty(shape_of(shard), self.dtype)
            sides = zip(shard, self.factors, self.shapes[level - 1], strict=True)
            under = tuple(slice(cut.start * by, min(cut.stop * by, end)) for cut, by, end in sides)
            yield from self._shards_in(level - 1, under)
            yield level, *self.open_shards.pop(level)

    def _pool_tile(self, tile: Region) -> NDArray[Any]:
        """Adds the tile to the open shards, and returns it as level 0 holds it."""
        values, where, weights = read_operands(self.arrays, tile)
        begin = [cut.start for cut in tile]
        threads = 1 if self.first.op in QUICK_OPS else 0
        levels = self.pyramid.pool(values, where, weights, begin, threads)
        for level, pooled in enumerate(levels, 1):
            sides = zip(begin, self.factors, pooled.shape, strict=True)
            part = tuple(slice(at // by**level, at // by**level + n) for at, by, n in sides)
            region, shard = self.open_shards[level]
            shard[within(part, region)] = pooled
        # All levels have one type, and one value for the holes that IN declares.
        own = values.astype(self.dtype, copy=False)
        if self.source.missing is not None:
            own = np.where(equal_to(values, self.source.missing), self.fill, own)
        if self.source.valid is not None:
            own = np.where(read_region("IN", self.source.valid, tile), own, self.fill)
        return own
