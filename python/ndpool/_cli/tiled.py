"""Pools an array a tile at a time, within a memory budget."""

import argparse
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .. import Spec, pool
from .._core import Regions, fill_value_of, is_mergeable, preserves_constants
from .._regions import Region, shape_of, tiles, whole
from .._tiles import Operands, gather, pool_tile, stand_in
from . import atomic, files, stores, zarr_store
from .masks import NO_MASKS, Masks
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
    source: files.Contents,
    spec: Spec,
    destinations: Sequence[Path],
    memory: int,
    masks: Masks = NO_MASKS,
) -> bool:
    arrays = [source.array, *masks.given()]
    reads_zarr = not all(isinstance(each, np.ndarray) for each in arrays)
    if reads_zarr or any(map(zarr_store.names_zarr, destinations)):
        return True
    if source.is_image:
        return False
    regions = _regions(source.array, masks, spec)
    results = prod(regions.output_shape) * sum(each.itemsize for each in regions.empty_results())
    # An array in the other byte order is copied.
    inputs = sum(each.nbytes * (1 if each.dtype.isnative else 2) for each in arrays)
    budget = _working_bytes(memory, BASE_BYTES)
    if not is_mergeable(spec):
        # The arrays may fit although the workspace for one of these windows does not.
        cell = (1,) * source.array.ndim
        _choose_tile(regions, budget, range(len(cell)), cell, cell)
    return inputs + results > budget


def run(
    source: files.Contents,
    spec: Spec,
    destinations: Sequence[Path],
    memory: int,
    masks: Masks = NO_MASKS,
) -> NDArray[Any]:
    """Writes the values, then the indices. Returns a stand-in with the values' type and shape."""
    regions = _regions(source.array, masks, spec)
    shape = regions.output_shape
    models = [np.broadcast_to(np.zeros((), each.dtype), shape) for each in regions.empty_results()]
    for path, model in zip(destinations, models, strict=True):
        _check_room(path, model)
    with ExitStack() as stack:
        reader = stack.enter_context(stores.open_reader(source.array))
        readers: dict[str, stores.Reader | None] = {"IN": reader}
        for name, mask in masks._asdict().items():
            readers[f"--{name}"] = (
                None if mask is None else stack.enter_context(stores.open_reader(mask))
            )
        tile, piece, chunks = _plan(
            regions, reader, _decoding_bytes(readers, memory), destinations, memory
        )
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
            results = _pool_tile(regions, readers, outputs, piece, reader.order, advance, share)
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


def _regions(array: Any, masks: Masks, spec: Spec) -> Regions:
    return Regions(spec, np.empty(0, array.dtype), array.shape, *map(stand_in, masks))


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


def _choose_tile(
    regions: Regions, budget: int, *order_and_blocks: Sequence[int]
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    try:
        return regions.choose_tile(budget, *order_and_blocks)
    except ValueError as error:
        raise CommandError(f"{error} (the limit is what --memory leaves for tiles)") from error


def _decoding_bytes(readers: dict[str, stores.Reader | None], memory: int) -> int:
    """The arrays are read in turn, so the one with the largest chunks decides."""
    size, name = max((each.decoding_bytes, name) for name, each in readers.items() if each)
    if 2 * size > memory:
        raise CommandError(
            f"a chunk of {name} holds {size / 2**20:.3g} MiB, and reading one takes twice that; "
            "raise --memory"
        )
    return size


def _plan(
    regions: Regions,
    reader: stores.Reader,
    decoding_bytes: int,
    destinations: Sequence[Path],
    memory: int,
) -> tuple[tuple[int, ...], ...]:
    """The shape of a tile of outputs, of the most inputs to hold, and of OUT's chunks."""
    writes_zarr = any(map(zarr_store.names_zarr, destinations))
    reserved = BASE_BYTES + 6 * decoding_bytes
    if writes_zarr or decoding_bytes:
        reserved += ZARR_BYTES
    budget = _working_bytes(memory, reserved)
    reach = zip(regions.inputs_of(whole(regions.output_shape)), reader.shape, strict=True)
    if any(cut.start < 0 or cut.stop > length for cut, length in reach):
        budget //= 2  # A region that wraps is read in parts, which are then copied into place.
    block = tuple(
        max(regions.output_chunks(axis, (min(step, length), max(length - step, 0)))[0], 1)
        for axis, (step, length) in enumerate(zip(reader.block, reader.shape, strict=True))
    )
    if writes_zarr and not reader.decoding_bytes:
        with suppress(ValueError):  # One window may need more than a chunk's bytes.
            block = regions.choose_tile(
                min(CHUNK_BYTES, budget // 4), reader.order, reader.block, block
            )[0]
        budget -= 2 * min(CHUNK_BYTES, budget // 4)
    tile, piece = _choose_tile(regions, budget, reader.order, reader.block, block)
    return tile, piece, tuple(map(min, tile, block))


def _pool_tile(
    regions: Regions,
    readers: dict[str, stores.Reader | None],
    outputs: Region,
    piece: Sequence[int],
    order: Sequence[int],
    advance: Callable[[float], None],
    share: float,
) -> tuple[NDArray[Any], ...]:
    """`advance` is told of each part of `share` as it is done."""
    read = partial(_read, readers)
    return pool_tile(regions, read, outputs, piece, order, lambda part: advance(share * part))


def _read(readers: dict[str, stores.Reader | None], region: Region) -> Operands:
    def read(name: str, reader: stores.Reader) -> NDArray[Any]:
        try:
            return gather(reader.read, reader.shape, region)
        except MemoryError:
            raise
        except Exception as error:  # Each of Zarr's codecs fails in its own way.
            raise CommandError(f"cannot read {name}: it is damaged ({reason(error)})") from error

    return cast(Operands, [reader and read(name, reader) for name, reader in readers.items()])
