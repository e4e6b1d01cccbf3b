"""Chooses a file's format. Content decides the reader, and extension the writer."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from .atomic import Writer, check_replaceable
from .formats import datasets, geotiff, hdf5, image_reader, image_writer, npy, tiff, zarr_store
from .formats.contents import Contents
from .messages import CommandError, reason

# An HDF5 file may start with a block of its user's, which is this long in MATLAB's files.
_USER_BLOCK = 512


def read(name: Path, resources: ExitStack) -> Contents:
    """One array. If it stays in its file, `resources` closes that file."""
    path, member = _split(name)
    with _reading(name):
        kind = _kind(path)
        if member is not None and kind not in ("netcdf", "hdf5", "tiff"):
            raise CommandError(f"only NetCDF, HDF5 and TIFF have parts; leave out :{member}")
        if kind == "netcdf":
            dataset, variable = datasets.open_netcdf(path, member, resources)
            example = f"{path}:{(member or '').rstrip('/')}/"
            return dataset.contents(variable or datasets.only_variable(dataset, example))
        if kind == "zarr" and zarr_store.is_dataset(zarr_store.open_node(path)):
            dataset = datasets.open_zarr(path, resources)
            return zarr_store.read(path / datasets.only_variable(dataset, f"{path}/"))
        if kind == "zarr":
            return zarr_store.read(path)
        if kind == "hdf5":
            return hdf5.read(path, member, resources)
        if kind == "tiff":
            return tiff.read(path, member, resources)
        return Contents(npy.read(path)) if kind == "npy" else image_reader.read(path)


def read_dataset(name: Path, output: Path, resources: ExitStack) -> datasets.Dataset | None:
    """The dataset to pool into `output`, or None if that is to be one array."""
    is_netcdf = names_netcdf(output)
    if not is_netcdf and not zarr_store.names_zarr(output):
        return None
    path, member = _split(name)
    dataset, variable = None, None
    with _reading(name):
        kind = _kind(path)
        if kind == "netcdf":
            dataset, variable = datasets.open_netcdf(path, member, resources)
        elif kind == "zarr" and zarr_store.is_dataset(zarr_store.open_node(path)):
            dataset = datasets.open_zarr(path, resources)
        elif kind == "zarr" and is_netcdf and zarr_store.is_dataset(zarr_store.parent_of(path)):
            dataset = datasets.open_zarr(path.resolve().parent, resources)
            variable = path.resolve().name
    if dataset is None and is_netcdf:
        raise CommandError(
            f"cannot write {output}: {name} is not a NetCDF or Zarr dataset; write .npy or .zarr"
        )
    if dataset is None or variable is None:
        return dataset
    return dataset.only(variable) if is_netcdf else None


@contextmanager
def _reading(name: Path) -> Iterator[None]:
    try:
        yield
    except (CommandError, OSError) as error:
        problem = reason(error) if isinstance(error, OSError) else error
        raise CommandError(f"cannot read {name}: {problem}") from error


def _split(name: Path) -> tuple[Path, str | None]:
    """`in.h5:/raw` names a part of a file, unless there is a file of that very name."""
    text = str(name)
    for colon in () if name.exists() else (i for i, each in enumerate(text) if each == ":"):
        path, member = Path(text[:colon]), text[colon + 1 :].lstrip("/")
        if path.is_file():
            return path, f"/{member}"
        if zarr_store.is_zarr(path):
            return path / member, None
    return name, None


def _kind(path: Path) -> str:
    if path.is_dir() and zarr_store.is_zarr(path):
        return "zarr"
    if path.exists() and not path.is_file():
        raise CommandError("it is not a regular file; give a .npy file, a Zarr array or an image")
    with path.open("rb") as file:
        start = file.read(_USER_BLOCK + len(hdf5.SIGNATURE))
    if start.startswith(np.lib.format.MAGIC_PREFIX):
        return "npy"
    if start.startswith(datasets.NETCDF_STARTS):
        return "netcdf"
    if start.startswith(hdf5.SIGNATURE) or start[_USER_BLOCK:] == hdf5.SIGNATURE:
        # NetCDF-4 is HDF5, so here the extension must decide.
        return "netcdf" if names_netcdf(path) else "hdf5"
    _refuse_lookalikes(path, start)
    return "tiff" if start.startswith(image_reader.TIFF_STARTS) else "image"


def _refuse_lookalikes(path: Path, start: bytes) -> None:
    if not start:
        raise CommandError("it is empty")
    if start.startswith(b"PK"):
        raise CommandError("it is an archive, such as .npz; save one array with numpy.save")
    if start.startswith(b"\x80"):
        raise CommandError("it is a pickle, which is unsafe to load; save it with numpy.save")
    if start.startswith((b"GRIB", b"\x0e\x03\x13\x01")):
        raise CommandError("it is GRIB or HDF4; convert it to NetCDF")
    if path.suffix.lower() == ".npy":
        raise CommandError("it is not in the .npy format; save it with numpy.save")


def names_netcdf(path: Path) -> bool:
    return path.suffix.lower() in datasets.NETCDF_SUFFIXES


def names_tiff(path: Path) -> bool:
    return path.suffix.lower() in (".tif", ".tiff")


def names_image(path: Path) -> bool:
    return path.suffix.lower() in image_writer.FORMATS


def check_destination(path: Path, *, writes_group: bool = False) -> None:
    if zarr_store.names_zarr(path):
        zarr_store.check_destination(path, writes_group=writes_group)
        return
    check_replaceable(path)
    if path.suffix.lower() != ".npy" and not names_image(path) and not names_netcdf(path):
        raise CommandError(
            f"cannot write {path}: its extension names no format; "
            f"end it with .npy, {', '.join(image_writer.FORMATS)}, .nc or .zarr"
        )


def check_spares(output: Path, name: Path) -> None:
    """Refuses an OUT that is the file or folder of which IN names only a part."""
    path, member = _split(name)
    if not (path.exists() and output.exists()):
        return
    is_part = member is not None and path.samefile(output)
    if is_part or (zarr_store.is_zarr(output) and output.resolve() in path.resolve().parents):
        raise CommandError(
            f"cannot write {output}: IN is a part of it, and the rest would be lost; "
            "give another name"
        )


def writer(path: Path, contents: Contents) -> Writer:
    """What writes `contents` as a .npy file or a picture. Refuses one that cannot hold it."""
    if path.suffix.lower() == ".npy":
        return partial(npy.write, contents.array)
    pixels = np.asarray(geotiff.in_colour(contents).array)
    try:
        if contents.is_stack:
            pixels = tiff.as_picture(contents)
        return image_writer.writer(path.suffix.lower(), pixels, contents.icc_profile)
    except CommandError as error:
        raise CommandError(f"cannot write {path}: {error}") from error
