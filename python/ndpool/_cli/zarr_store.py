"""Zarr arrays in folders."""

import base64
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._regions import Region, tiles, within
from . import atomic
from .messages import CommandError, import_extra, reason

METADATA = ("zarr.json", ".zarray", ".zgroup")


def _zarr() -> Any:
    return import_extra("zarr", "zarr", "a Zarr array")


def names_zarr(path: Path) -> bool:
    return path.suffix.lower() == ".zarr"


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in METADATA)


def open_array(path: Path) -> Any:
    zarr = _zarr()
    try:
        # Given as a string, a name with "::" in it would be taken for a URL.
        node = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
        names = sorted(node.keys()) if isinstance(node, zarr.Group) else None
    except Exception as error:  # Damaged metadata fails in any of several parsers.
        raise CommandError(f"its Zarr metadata is damaged ({reason(error)})") from error
    if names is not None:
        example = f", such as {path / names[0]}" if names else ""
        raise CommandError(f"it is a Zarr group; name one array in it{example}")
    return node


def check_destination(path: Path) -> None:
    """Replacing a folder deletes what it holds, so it must be an array or empty."""
    _zarr()
    if not path.exists():
        atomic.check_replaceable(path)
    elif not path.is_dir() or (any(path.iterdir()) and not _holds_an_array(path)):
        raise CommandError(
            f"cannot write {path}: it exists and is not a Zarr array; give another name"
        )


def _holds_an_array(path: Path) -> bool:
    try:
        return is_zarr(path) and open_array(path) is not None
    except CommandError:
        return False


class Reader:
    def __init__(self, array: Any) -> None:
        self.array = array
        self.shape: tuple[int, ...] = array.shape
        self.order: tuple[int, ...] = tuple(range(array.ndim))
        self.block: tuple[int, ...] = tuple(max(length, 1) for length in array.chunks)
        self.decoding_bytes: int = prod(self.block) * array.dtype.itemsize

    def read(self, region: Region) -> NDArray[Any]:
        values: NDArray[Any] = self.array[region]
        return values


@contextmanager
def open_reader(array: Any) -> Iterator[Reader]:
    # Each chunk in flight holds its compressed and its decoded bytes.
    with _zarr().config.set({"async.concurrency": 2, "threading.max_workers": 2}):
        yield Reader(array)


def _pooled_attribute(stored: Any, source: Any, pool_fill: Callable[[Any], Any]) -> Any:
    """xarray stores a `_FillValue` that is a float as the Base64 of its eight bytes."""
    try:
        is_text = isinstance(stored, str)
        value = struct.unpack("<d", base64.b64decode(stored))[0] if is_text else stored
        element = np.array(value, source.dtype).reshape(())[()]
    except (OverflowError, TypeError, ValueError, struct.error):
        return None  # No cell can equal it.
    pooled = pool_fill(element)
    if pooled is None or pooled is element:
        return None if pooled is None else stored
    if pooled.dtype.kind == "f":
        return base64.b64encode(struct.pack("<d", pooled)).decode()
    return pooled.item()


class Writer:
    """Follows the format and the axis names of `source`, if that is a Zarr array.

    Readers such as xarray take the fill value of format 2, and the attribute `_FillValue` of format
    3, for missing data. `pool_fill` turns either of `source`'s into the result's, or into None.
    """

    def __init__(
        self,
        draft: Path,
        source: Any,
        model: NDArray[Any],
        chunks: Sequence[int],
        pool_fill: Callable[[Any], Any] | None,
    ) -> None:
        zarr = _zarr()
        metadata = getattr(source, "metadata", None)
        zarr_format = getattr(metadata, "zarr_format", 3)
        given = getattr(source, "attrs", {})
        # Format 2 has no field for axis names, so xarray keeps them in an attribute.
        attributes = {"_ARRAY_DIMENSIONS": given.get("_ARRAY_DIMENSIONS")}
        fill_value = None
        if pool_fill and getattr(metadata, "fill_value", None) is not None:
            fill_value = pool_fill(source.metadata.fill_value)
        if pool_fill and "_FillValue" in given:
            attributes["_FillValue"] = _pooled_attribute(given["_FillValue"], source, pool_fill)
        with atomic.uninterrupted():
            self.array = zarr.create_array(
                zarr.storage.LocalStore(draft),
                shape=model.shape,
                dtype=model.dtype,
                chunks=tuple(chunks),
                fill_value=fill_value,
                zarr_format=zarr_format,
                dimension_names=getattr(metadata, "dimension_names", None),
                attributes={name: each for name, each in attributes.items() if each is not None},
                # Without a fill value, a chunk that is left out has no defined values.
                config={"write_empty_chunks": zarr_format == 2 and fill_value is None},
            )

    def write(self, region: Region, values: NDArray[Any]) -> None:
        # Zarr writes on other threads, which would outlive an error or a signal and put files
        # back into a draft that has been removed. So only one chunk is ever in flight.
        for chunk in tiles(region, self.array.chunks, range(values.ndim)):
            with atomic.uninterrupted():
                self.array[chunk] = values[within(chunk, region)]
