"""Writes an array a region at a time, in the format that its name asks for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .._regions import Region
from . import files
from .formats import geotiff_writer, npy, tiff, zarr_store
from .formats.contents import Contents


class Writer(Protocol):
    def write(self, region: Region, values: NDArray[Any]) -> None: ...


class _InMemory:
    """A picture, which is encoded whole."""

    def __init__(self, model: NDArray[Any]) -> None:
        self.array = np.empty(model.shape, model.dtype)

    def write(self, region: Region, values: NDArray[Any]) -> None:
        self.array[region] = values


def is_raster(path: Path, contents: Contents) -> bool:
    return contents.raster is not None and files.names_tiff(path)


@contextmanager
def open_writer(
    path: Path, draft: Path, result: Contents, order: tuple[int, ...], chunks: Sequence[int]
) -> Iterator[Writer]:
    """Makes `draft` an array like that of `result`, in the format that `path` names."""
    if zarr_store.names_zarr(path):
        yield zarr_store.Writer(zarr_store.create_array(draft, result, chunks))
    elif is_raster(path, result):
        with geotiff_writer.open_writer(draft, result) as raster:
            yield raster
    elif result.is_stack and files.names_tiff(path):
        with tiff.open_stack_writer(draft, result) as stack:
            yield stack
    elif files.names_image(path):
        files.writer(path, result)  # Refuses before the work is done.
        picture = _InMemory(result.array)
        yield picture
        with draft.open("wb") as file:
            files.writer(path, replace(result, array=picture.array))(file)
    else:
        with draft.open("wb") as file:
            yield npy.start_writing(file, result.array, order)
