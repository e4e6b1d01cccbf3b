"""Reads and writes .npy files and images. Content decides the reader, and extension the writer."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from . import image_reader, image_writer, zarr_store
from .atomic import Writer, check_replaceable
from .messages import CommandError, reason


@dataclass(frozen=True)
class Contents:
    """For an image, `array` is (height, width) or (height, width, channels).

    A Zarr array stays on the disk, and has only the attributes of a NumPy one.
    """

    array: NDArray[Any]
    is_image: bool = False
    icc_profile: bytes | None = None


def read(path: Path) -> Contents:
    try:
        if path.is_dir() and zarr_store.is_zarr(path):
            return Contents(zarr_store.open_array(path))
        if path.exists() and not path.is_file():
            raise CommandError(
                "it is not a regular file; give a .npy file, a Zarr array or an image"
            )
        with path.open("rb") as file:
            start = file.read(len(np.lib.format.MAGIC_PREFIX))
        if start == np.lib.format.MAGIC_PREFIX:
            return Contents(_read_npy(path))
        _refuse_lookalikes(path, start)
        pixels, icc_profile = image_reader.read(path)
        return Contents(pixels, is_image=True, icc_profile=icc_profile)
    except (CommandError, OSError) as error:
        raise CommandError(f"cannot read {path}: {reason(error)}") from error


def _refuse_lookalikes(path: Path, start: bytes) -> None:
    if not start:
        raise CommandError("it is empty")
    if start.startswith(b"PK"):
        raise CommandError("it is an archive, such as .npz; save one array with numpy.save")
    if start.startswith(b"\x80"):
        raise CommandError("it is a pickle, which is unsafe to load; save it with numpy.save")
    if path.suffix.lower() == ".npy":
        raise CommandError("it is not in the .npy format; save it with numpy.save")


def _read_npy(path: Path) -> NDArray[Any]:
    try:
        # Mapping reads the file in place, and checks its length before anything is allocated.
        array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError:
        raise
    except Exception as error:  # A damaged header fails in any of several parsers.
        if "Python objects" in str(error):
            problem = "it holds pickled objects, which are unsafe to load; save a numeric array"
        else:
            problem = f"it is truncated or damaged ({reason(error)})"
        raise CommandError(problem) from error
    if array.dtype == np.dtype("V2"):
        raise CommandError("its type is raw bytes, as bfloat16 is saved; save it as float32")
    return array


def _write_npy(array: NDArray[Any], file: BinaryIO) -> None:
    # Given a real file, NumPy writes through C's stdio and can miss a full disk on the last block.
    np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)


def check_destination(path: Path) -> None:
    if zarr_store.names_zarr(path):
        zarr_store.check_destination(path)
        return
    check_replaceable(path)
    if path.suffix.lower() not in (".npy", *image_writer.FORMATS):
        raise CommandError(
            f"cannot write {path}: its extension names no format; "
            f"end it with .npy, {', '.join(image_writer.FORMATS)} or .zarr"
        )


def writer(path: Path, contents: Contents) -> Writer:
    """What writes `contents` in the format that `path` names. Refuses one that cannot hold it."""
    if path.suffix.lower() == ".npy":
        return partial(_write_npy, contents.array)
    try:
        return image_writer.writer(path.suffix.lower(), contents.array, contents.icc_profile)
    except CommandError as error:
        raise CommandError(f"cannot write {path}: {error}") from error
