"""Pools an array a tile at a time, within a memory budget."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import Regions, is_mergeable
from .._masked import coverage_operands, coverage_spec
from .._regions import Region, shape_of, tiles, whole
from .._tiles import Operands, pool_tile, stand_in
from . import atomic, stores
from .formats import geotiff, geotiff_writer, zarr_store
from .jobs import Job
from .memory import working_bytes
from .messages import CommandError
from .operands import bytes_per_cell, lazy_operands, read_operands
from .progress import progress_bar

# The size of a new chunk's input and output, where IN has no chunks to follow.
CHUNK_BYTES = 8 << 20
# Smaller chunks than these, such as the strips of a TIFF, are not worth following.
LEAST_CHUNK_BYTES = 1 << 20
# A compressed result is attempted unless it would have to shrink more than this to fit the disk.
BEST_COMPRESSION = 100


class Tiling(NamedTuple):
    """The shape of a tile of outputs, of the most inputs to hold, and of OUT's chunks."""

    tile: tuple[int, ...]
    piece: tuple[int, ...]
    chunks: tuple[int, ...]
    # IN's axes from outermost to innermost.
    order: tuple[int, ...]


class CollisionError(Exception):
    """A true result equals OUT's missing value, so the work must start again as `retried`."""

    def __init__(self, job: Job, retried: Job) -> None:
        self.job, self.retried = job, retried


def is_needed(job: Job, destinations: Sequence[Path], memory: int) -> bool:
    arrays = [job.array, *job.masks.given()]
    is_in_memory = all(isinstance(each, np.ndarray) for each in arrays)
    if not is_in_memory or any(map(zarr_store.names_zarr, destinations)):
        return True
    if job.result.is_image:
        return False
    regions = job.regions
    results = prod(regions.output_shape) * sum(each.itemsize for each in regions.empty_results())
    # An array in the other byte order is copied.
    inputs = sum(each.nbytes * (1 if each.dtype.isnative else 2) for each in arrays)
    budget = working_bytes(memory, {})
    if not is_mergeable(job.spec):
        # The arrays may fit although the workspace for one of these windows does not.
        cell = (1,) * job.array.ndim
        _choose_tile(regions, budget, range(len(cell)), cell, cell)
    return inputs + results > budget


def run(job: Job, destinations: Sequence[Path], memory: int) -> None:
    """Writes the values, then the indices."""
    output = destinations[0]
    if not (zarr_store.names_zarr(output) or stores.is_raster(output, job.result)):
        job = replace(job, retry=None)  # The other formats declare no missing value.
    while True:
        try:
            return _write(job, destinations, memory)
        except CollisionError as collision:
            job = collision.retried


def _write(job: Job, destinations: Sequence[Path], memory: int) -> None:
    results = [job.result, *([job.indices()] if job.spec.return_indices else [])]
    for path, result in zip(destinations, results, strict=True):
        check_room(path, result.array.nbytes)
    if any(map(zarr_store.names_zarr, destinations)):
        tiling = plan(job, memory, zarr_store.LIBRARY_BYTES, writes_chunks=True)
    elif stores.is_raster(destinations[0], job.result):
        block = (geotiff_writer.TILE, geotiff_writer.TILE, *job.result.array.shape[2:])
        tiling = plan(job, memory, geotiff.LIBRARY_BYTES, block)
    else:
        tiling = plan(job, memory)
    rasters = [path for path in destinations if stores.is_raster(path, job.result)]
    sidecars = geotiff_writer.sidecars_for(rasters, job.result)
    with ExitStack() as stack:
        drafts = stack.enter_context(atomic.replacing([*destinations, *sidecars]))
        for path, text in sidecars.items():
            with atomic.writing(path):
                drafts[path].write_text(text, encoding="utf-8")
        writers = {}
        for path, result in zip(destinations, results, strict=True):
            stack.enter_context(atomic.writing(path))
            opened = stores.open_writer(path, drafts[path], result, tiling.order, tiling.chunks)
            writers[path] = stack.enter_context(opened)
        pool_into(job, tiling, writers, stack.enter_context(progress_bar()))
    for path in rasters:
        geotiff_writer.remove_sidecars(path, kept=sidecars)


def check_room(path: Path, size: int) -> None:
    """Refuses at once what could only end in a full disk."""
    free = shutil.disk_usage(path.resolve().parent).free
    if size > free * (1 if path.suffix.lower() == ".npy" else BEST_COMPRESSION):
        raise CommandError(
            f"cannot write {path}: the result takes {size / 2**30:.3g} GiB and its disk has "
            f"{free / 2**30:.3g} GiB free; check the sizes, or make room"
        )


def _choose_tile(
    regions: Regions, budget: int, *order_and_blocks: Sequence[int]
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    try:
        return regions.choose_tile(budget, *order_and_blocks)
    except ValueError as error:
        raise CommandError(f"{error} (the limit is what --memory leaves for tiles)") from error


def plan(
    job: Job,
    memory: int,
    writer_bytes: int = 0,
    block: Sequence[int] | None = None,
    *,
    writes_chunks: bool = False,
) -> Tiling:
    """`block` is the shape that OUT is best written in, if its format sets one."""
    regions, arrays = job.regions, lazy_operands(job.array, job.masks)
    source = arrays["IN"]
    held, temporary = bytes_per_cell(arrays)
    if job.retry or job.result.valid:
        temporary += 3  # The bools from which the valid windows are found.
    budget = working_bytes(memory, arrays, writer_bytes) * held // (held + temporary)
    reach = zip(regions.inputs_of(whole(regions.output_shape)), source.shape, strict=True)
    if any(cut.start < 0 or cut.stop > length for cut, length in reach):
        budget //= 2  # A region that wraps is read in parts, which are then copied into place.
    block = block or tuple(
        max(regions.output_chunks(axis, (min(step, length), max(length - step, 0)))[0], 1)
        for axis, (step, length) in enumerate(zip(source.block, source.shape, strict=True))
    )
    if writes_chunks and not job.result.zarr and source.decoding_bytes < LEAST_CHUNK_BYTES:
        chunk_bytes = min(CHUNK_BYTES, budget // 4)
        with suppress(ValueError):  # One window may need more than a chunk's bytes.
            block = regions.choose_tile(chunk_bytes, source.order, source.block, block)[0]
        budget -= 2 * chunk_bytes
    tile, piece = _choose_tile(regions, budget, source.order, source.block, block)
    return Tiling(tile, piece, tuple(map(min, tile, block)), source.order)


class _TileReader:
    """Keeps the region that it read last, if the valid windows may be found from it too."""

    def __init__(self, job: Job) -> None:
        self.spec = job.spec
        self.arrays = lazy_operands(job.array, job.masks)
        self.keeps_last = bool(job.retry or job.result.valid)
        self.last: tuple[Region, Operands] | None = None

    def values(self, region: Region) -> Operands:
        if not self.keeps_last:
            return read_operands(self.arrays, region)
        if self.last is None or self.last[0] != region:
            self.last = None  # Two tiles do not fit the budget.
            self.last = region, read_operands(self.arrays, region)
        return self.last[1]

    def coverage(self, region: Region) -> Operands:
        data, where, weights = self.values(region)
        valid = np.ones_like(data, bool) if where is None else where
        return coverage_operands(self.spec, data, valid, weights)


def pool_into(
    job: Job, tiling: Tiling, writers: dict[Path, stores.Writer], advance: Callable[[float], None]
) -> None:
    """The writers take the values, then the indices. `advance` hears of each finished share."""
    shape, reader = job.regions.output_shape, _TileReader(job)
    for outputs in tiles(whole(shape), tiling.tile, tiling.order):
        share = prod(shape_of(outputs)) / prod(shape)
        values, *indices = _pool_tile(job, reader, outputs, tiling, advance, share)
        find_valid = partial(_valid_windows, job, reader, outputs, tiling)
        if job.finish:
            find_valid, values = partial(np.logical_not, np.isnan(values)), job.finish(values)
        is_marked = values == job.result.missing if job.retry else np.array(False)
        if job.retry and is_marked.any() and (is_marked & find_valid()).any():
            raise CollisionError(job, job.retry())
        for (path, writer), result in zip(writers.items(), (values, *indices), strict=True):
            with atomic.writing(path):
                writer.write(outputs, result)
                if isinstance(writer, geotiff_writer.Writer) and writer.has_mask:
                    writer.write_mask(outputs, find_valid())
        del values, indices, result, is_marked, find_valid


def _pool_tile(
    job: Job,
    reader: _TileReader,
    outputs: Region,
    tiling: Tiling,
    advance: Callable[[float], None],
    share: float,
) -> tuple[NDArray[Any], ...]:
    """`advance` is told of each part of `share` as it is done."""
    return pool_tile(
        job.regions,
        reader.values,
        outputs,
        tiling.piece,
        tiling.order,
        lambda part: advance(share * part),
    )


def _valid_windows(job: Job, reader: _TileReader, outputs: Region, tiling: Tiling) -> NDArray[Any]:
    """False at the windows that get the fill value. No value can tell that."""
    every, weights = np.array(True), stand_in(job.masks.weights)
    spec = coverage_spec(job.spec, weights is not None)
    regions = Regions(spec, every, job.array.shape, None if weights is None else every, weights)
    return pool_tile(regions, reader.coverage, outputs, tiling.piece, tiling.order)[0].astype(bool)
