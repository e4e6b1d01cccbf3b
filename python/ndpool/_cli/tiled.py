"""Pools an array a tile at a time, within a memory budget."""

import argparse
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import Spec, pool
from .._core import Regions, fill_value_of, preserves_constants
from .._regions import Region, shape_of, tiles, whole
from . import atomic, files, stores, zarr_store
from .messages import CommandError, reason
from .progress import progress_bar

# What the interpreter and its modules take before any data is read. Measured.
BASE_BYTES = 36 << 20
ZARR_BYTES = 40 << 20
# The size of a new Zarr chunk's input and output, where IN has no chunks to follow.
CHUNK_BYTES = 8 << 20
# A compressed result is attempted unless it would have to shrink more than this to fit the disk.
BEST_COMPRESSION = 100


def memory_size(text: str) -> int:
    found = re.fullmatch(r"\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*(?:([kmgt])i?)?b?\s*", text.lower())
    size = float(found[1]) * 1024 ** " kmgt".index(found[2] or " ") if found else 0
    if size < 1024:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size of 1K or more; write 512M or 2G")
    return int(min(size, 2**59))


def add_memory_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--memory",
        type=memory_size,
        default="1G",
        metavar="SIZE",
        help="about the most memory to use for a .npy file or a Zarr array (default: 1G)",
    )


def is_needed(
    source: files.Contents, spec: Spec, destinations: Sequence[Path], memory: int
) -> bool:
    if not isinstance(source.array, np.ndarray) or any(map(zarr_store.names_zarr, destinations)):
        return True
    if source.is_image:
        return False
    regions = _regions(source.array, spec)
    results = prod(regions.output_shape) * sum(each.itemsize for each in regions.empty_results())
    # An array in the other byte order is copied.
    inputs = source.array.nbytes * (1 if source.array.dtype.isnative else 2)
    return inputs + results > _working_bytes(memory, BASE_BYTES)


def run(
    source: files.Contents, spec: Spec, destinations: Sequence[Path], memory: int
) -> NDArray[Any]:
    """Writes the values, then the indices. Returns a stand-in with the values' type and shape."""
    regions = _regions(source.array, spec)
    shape = regions.output_shape
    models = [np.broadcast_to(np.zeros((), each.dtype), shape) for each in regions.empty_results()]
    for path, model in zip(destinations, models, strict=True):
        _check_room(path, model)
    with ExitStack() as stack:
        reader = stack.enter_context(stores.open_reader(source.array))
        tile, piece, chunks = _plan(regions, reader, destinations, memory)
        drafts = stack.enter_context(atomic.replacing(destinations))
        writers = []
        for path, model in zip(destinations, models, strict=True):
            stack.enter_context(atomic.writing(path))
            pool_fill = partial(_pooled_fill_value, spec, source.array.dtype, model.dtype)
            opened = stores.open_writer(
                path,
                drafts[path],
                source,
                model,
                reader.order,
                chunks,
                pool_fill if model is models[0] else None,
            )
            writers.append(stack.enter_context(opened))
        advance = stack.enter_context(progress_bar())
        for outputs in tiles(whole(shape), tile, reader.order):
            share = prod(shape_of(outputs)) / prod(shape)
            results = _pool_tile(regions, reader, outputs, piece, advance, share)
            for path, writer, result in zip(destinations, writers, results, strict=True):
                with atomic.writing(path):
                    writer.write(outputs, result)
            del results, result
    return models[0]


def _pooled_fill_value(spec: Spec, source: np.dtype[Any], result: np.dtype[Any], value: Any) -> Any:
    """What windows of nothing but IN's fill value give, or None if that is an ordinary result."""
    filled = fill_value_of(spec, result)
    if filled is not None:
        one_cell = Spec("max", (1,), missing=spec.missing, return_indices=True)
        if pool(np.array([value], source), one_cell)[1].item() < 0:
            return result.type(filled)
    return value if result.name == source.name and preserves_constants(spec) else None


def _regions(array: Any, spec: Spec) -> Regions:
    return Regions(spec, np.empty(0, array.dtype), array.shape)


def _check_room(path: Path, model: NDArray[Any]) -> None:
    """Refuses at once what could only end in a full disk."""
    size = prod(model.shape) * model.itemsize
    free = shutil.disk_usage(path.resolve().parent).free
    if size > free * (1 if path.suffix.lower() == ".npy" else BEST_COMPRESSION):
        raise CommandError(
            f"cannot write {path}: the result takes {size / 2**30:.3g} GiB and its disk has "
            f"{free / 2**30:.3g} GiB free; check the sizes, or make room"
        )


def _working_bytes(memory: int, reserved: int) -> int:
    return max(memory - reserved, memory // 8)


def _plan(
    regions: Regions, reader: stores.Reader, destinations: Sequence[Path], memory: int
) -> tuple[tuple[int, ...], ...]:
    """The shape of a tile of outputs, of the most inputs to hold, and of OUT's chunks."""
    if 2 * reader.decoding_bytes > memory:
        raise CommandError(
            f"a chunk of IN holds {reader.decoding_bytes / 2**20:.3g} MiB, and reading one takes "
            "twice that; raise --memory"
        )
    writes_zarr = any(map(zarr_store.names_zarr, destinations))
    reserved = BASE_BYTES + 6 * reader.decoding_bytes
    if writes_zarr or reader.decoding_bytes:
        reserved += ZARR_BYTES
    budget = _working_bytes(memory, reserved)
    block = tuple(
        max(regions.output_chunks(axis, (min(step, length), max(length - step, 0)))[0], 1)
        for axis, (step, length) in enumerate(zip(reader.block, reader.shape, strict=True))
    )
    if writes_zarr and not reader.decoding_bytes:
        block = regions.choose_tile(
            min(CHUNK_BYTES, budget // 4), reader.order, reader.block, block
        )[0]
        budget -= 2 * min(CHUNK_BYTES, budget // 4)
    tile, piece = regions.choose_tile(budget, reader.order, reader.block, block)
    return tile, piece, tuple(map(min, tile, block))


def _pool_tile(
    regions: Regions,
    reader: stores.Reader,
    outputs: Region,
    piece: Sequence[int],
    advance: Callable[[float], None],
    share: float,
) -> tuple[NDArray[Any], ...]:
    """`advance` is told of each part of `share` as it is done."""

    def read(region: Region) -> NDArray[Any]:
        try:
            return reader.read(region)
        except MemoryError:
            raise
        except Exception as error:  # Each of Zarr's codecs fails in its own way.
            raise CommandError(f"cannot read IN: it is damaged ({reason(error)})") from error

    inputs = regions.inputs_of(outputs)
    shape = shape_of(inputs)
    if 0 in shape or all(length <= most for length, most in zip(shape, piece, strict=True)):
        results = regions.pool(read(inputs), outputs, 0)
        advance(share)
        return results
    total = None
    for part in tiles(inputs, piece, reader.order):
        reduced = regions.reduce(read(part), part, outputs)
        if total is None:
            total = reduced
        else:
            regions.merge(total, reduced, outputs)
        advance(share * prod(shape_of(part)) / prod(shape))
    assert total is not None
    return regions.finish(total, outputs)
