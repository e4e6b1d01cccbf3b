"""Writes an image of OME-Zarr 0.5, a shard at a time.

Callers use IN's order of axes throughout. Only the files have OME-Zarr's.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._regions import Region
from .. import atomic
from . import zarr_store
from .contents import Spacing
from .ome_zarr import axis_order, axis_types

# Takes a level's number, the region of one of its shards, and the values.
WriteShard: TypeAlias = Callable[[int, Region, NDArray[Any]], None]


class Level(NamedTuple):
    shape: Sequence[int]
    shard: Sequence[int]
    spacing: Sequence[Spacing]


class Image(NamedTuple):
    name: str
    op: str
    dims: Sequence[str]
    dtype: np.dtype[Any]
    fill_value: Any
    # Whether cells that hold the fill value are missing.
    has_holes: bool
    chunk: Sequence[int]
    levels: Sequence[Level]
    display: Any


def _attributes(image: Image) -> dict[str, Any]:
    order, types = axis_order(image.dims), axis_types(image.dims)
    units = [each.unit for each in image.levels[0].spacing]
    axes = [{"name": image.dims[i], "type": types[i], "unit": units[i]} for i in order]

    def transformations(level: Level) -> list[dict[str, Any]]:
        spacing = [level.spacing[axis] for axis in order]
        # A scale must be positive, so coordinates that fall along their axis are negated.
        firsts = [float(each.first if each.step > 0 else -each.first) for each in spacing]
        return [
            {"type": "scale", "scale": [float(abs(each.step)) for each in spacing]},
            {"type": "translation", "translation": firsts},
        ]

    paths = [str(number) for number in range(len(image.levels))]
    multiscale = {
        "name": image.name,
        "type": image.op,
        "axes": [{key: each for key, each in axis.items() if each} for axis in axes],
        "datasets": [
            {"path": path, "coordinateTransformations": transformations(level)}
            for path, level in zip(paths, image.levels, strict=True)
        ],
    }
    shown = {} if image.display is None else {"omero": image.display}
    ome = {"version": "0.5", "multiscales": [multiscale], **shown}
    return {"ome": ome, zarr_store.OWN_ARRAYS: paths}


@contextmanager
def open_writer(draft: Path, image: Image) -> Iterator[WriteShard]:
    """The writer returns before its shard is written, so that the caller can read the next."""
    zarr, order = zarr_store.library(), axis_order(image.dims)

    def ordered(entries: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(entries[axis] for axis in order)

    with atomic.uninterrupted():
        store = zarr_store.store(draft)
        group = zarr.create_group(store, zarr_format=3, attributes=_attributes(image))
        arrays = [
            group.create_array(
                str(number),
                shape=ordered(level.shape),
                dtype=image.dtype,
                chunks=ordered(image.chunk),
                shards=ordered(level.shard),
                compressors=zarr.codecs.BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"),
                fill_value=image.fill_value,
                dimension_names=ordered(image.dims),
                attributes=zarr_store.declaring(image.fill_value) if image.has_holes else {},
                # Zarr takes longer to find that a chunk is empty than to compress it.
                config={"write_empty_chunks": True},
            )
            for number, level in enumerate(image.levels)
        ]
    thread = ThreadPoolExecutor(1)
    pending: list[Future[None]] = []

    def write(level: int, region: Region, values: NDArray[Any]) -> None:
        if pending:
            pending.pop().result()
        store_shard = arrays[level].__setitem__
        pending.append(thread.submit(store_shard, ordered(region), values.transpose(order)))

    try:
        yield write
        if pending:
            pending.pop().result()
    finally:
        # A write that outlived an error or a signal would put files back into a removed draft.
        with atomic.uninterrupted():
            thread.shutdown()
