"""Tells a TIFF picture from a raster or a stack, and has tifffile read and write the stacks."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from logging.handlers import BufferingHandler
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..messages import CommandError, import_extra, reason, unreadable
from . import geotiff, image_reader, npy, zarr_store
from .contents import STACK_DIMS, Contents, Spacing
from .image_writer import image_library

# OME-Zarr's name for each unit, and OME-TIFF's symbol, followed by ImageJ's other spellings.
_UNITS = {
    "angstrom": ("\N{LATIN CAPITAL LETTER A WITH RING ABOVE}", "\\u00C5"),
    "nanometer": ("nm",),
    "micrometer": (
        "\N{MICRO SIGN}m",
        "\N{GREEK SMALL LETTER MU}m",
        "\\u00B5m",
        "um",
        "micron",
        "microns",
    ),
    "millimeter": ("mm",),
    "centimeter": ("cm",),
    "meter": ("m",),
    "inch": ("in", "inch"),
    "millisecond": ("ms",),
    "second": ("s", "sec"),
    "minute": ("min",),
    "hour": ("h",),
}
_UNIT_NAMES = {symbol: name for name, symbols in _UNITS.items() for symbol in symbols}
_OME_SIZES = {
    "x": "PhysicalSizeX",
    "y": "PhysicalSizeY",
    "z": "PhysicalSizeZ",
    "t": "TimeIncrement",
}
_OME_TYPES = ("int8", "int16", "int32", "uint8", "uint16", "uint32", "float32", "float64")


def read(path: Path, member: str | None, resources: ExitStack) -> Contents:
    """`member` is the number of a series, for a file that holds several."""
    try:
        with _complaints() as complaints:
            file = resources.enter_context(image_library("tifffile").TiffFile(path))
            if geotiff.may_be_raster(path, file) and (raster := geotiff.read(path, resources)):
                return raster
            if _is_written_page_by_page(file):
                file = resources.enter_context(type(file)(path, is_shaped=False))
            if member is None and _is_one_plane_of_a_set(file) and not complaints:
                file = resources.enter_context(type(file)(path, is_ome=False))
            number = _series_number(file, path, member)
            series, page = file.series[number], file.series[number].keyframe
            is_plane = prod(series.shape) == prod(page.shape) and "Z" not in page.axes
            # Some writers leave junk where a picture's next page would be, and viewers show it.
            is_alone = is_plane and len(file.pages) == 1 and not file.is_shaped
            _check_whole(file, series, [] if is_alone else complaints)
        spacing = _spacing(file, number)
        if is_plane and page.index == 0 and not image_reader.is_too_large(page):
            picture = replace(image_reader.read(path), spacing=spacing)
            if picture.array.ndim > 2 or not ("x" in spacing and spacing["x"].unit):
                return picture
            # As a stack of one plane, it keeps its pixel size.
            return replace(picture, array=npy.as_lazy(picture.array), is_stack=True)
        dims = _dims(series.axes)
        is_image = dims in (("y", "x"), ("y", "x", "c"))
        stack = Contents(_array(file, series), is_image, dims=dims, is_stack=True, spacing=spacing)
        return replace(stack, channel_names=_channel_names(file, number))
    except (CommandError, MemoryError, PermissionError):
        raise
    except Exception as error:  # Each decoder has its own exceptions.
        raise CommandError(unreadable(error)) from error


@contextmanager
def _complaints() -> Iterator[list[logging.LogRecord]]:
    """tifffile logs an error where a file breaks off, and goes on with the pages before it."""
    handler = BufferingHandler(capacity=2**62)
    handler.setLevel(logging.ERROR)
    logging.getLogger("tifffile").addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logging.getLogger("tifffile").removeHandler(handler)


def _is_written_page_by_page(file: Any) -> bool:
    """tifffile then records each page as a series of its own."""
    shapes = {(each.shape, each.keyframe.shape, each.dtype) for each in file.series}
    is_alike = len(shapes) == 1 and all(whole == page for whole, page, _ in shapes)
    return bool(file.is_shaped and is_alike and len(file.series) > 1)


def _is_one_plane_of_a_set(file: Any) -> bool:
    """Some microscopes write each plane to its own file, with the OME-XML of all of them."""
    if not file.is_ome or len(file.pages) > 1:
        return False
    return bool(sum(each.size for each in file.series) > file.pages[0].size)


def _series_number(file: Any, path: Path, member: str | None) -> int:
    """Thumbnails and overviews repeat another series."""
    full = [i for i, each in enumerate(file.series) if i == 0 or not each.keyframe.is_reduced]
    if member is None and len(full) == 1:
        return 0
    names = [f"/{number}" for number in range(len(file.series))]
    if member in names:
        return names.index(member)
    raise CommandError(
        f"it holds {len(names)} images or stacks; name one by its number from 0, as in {path}:/0"
    )


def _check_whole(file: Any, series: Any, complaints: list[logging.LogRecord]) -> None:
    """tifffile would give fewer planes, or zeros in place of those that it cannot find."""
    declared = (file.imagej_metadata or {}).get("images", 1)
    planes = prod(series.shape) // max(prod(series.keyframe.shape), 1)
    if planes < declared:
        raise CommandError(f"it is truncated: it has {planes} of its {declared} planes")
    if series.kind == "ome" and series.dataoffset is None and any(page is None for page in series):
        raise CommandError("some of its planes are missing; put all its files in one folder")
    if broken := [each for each in complaints if "offset" in each.getMessage()]:
        raise CommandError(f"it is truncated or damaged ({broken[0].getMessage()})")


def _array(file: Any, series: Any) -> Any:
    if series.dataoffset is not None and series.keyframe.is_memmappable and file is series.parent:
        dtype = series.dtype.newbyteorder(file.byteorder)
        mapped = np.memmap(file.filehandle.path, dtype, "r", series.dataoffset, series.shape)
        return npy.as_lazy(mapped)
    image_library("imagecodecs")
    if series.keyframe.compression not in image_library("tifffile").TIFF.DECOMPRESSORS:
        raise CommandError(
            f"imagecodecs lacks its compression, number {int(series.keyframe.compression)}; "
            "save it with another"
        )
    zarr = import_extra("zarr", "zarr", "a compressed or scattered TIFF stack")
    try:
        array = zarr.open(series.aszarr(level=0), mode="r")
    except (ImportError, TypeError, ValueError) as error:
        raise CommandError(
            f"tifffile cannot read it through zarr ({reason(error)}); upgrade both"
        ) from error
    return zarr_store.lazy(array, array.chunks)


def _dims(axes: str) -> tuple[str, ...]:
    """Samples count as channels, and axes that the file does not name as z, then t, then c."""
    names = list(axes.lower().replace("s", "s" if "C" in axes else "c"))
    free = [each for each in "ztc" if each not in names]
    for axis in reversed(range(len(names))):
        if names[axis] in "qi":
            names[axis] = free.pop(0) if free else f"q{axis}"
    return tuple(names)


def _ome_pixels(file: Any, number: int) -> Any:
    images = image_library("tifffile").xml2dict(file.ome_metadata)["OME"]["Image"]
    return (images[number] if isinstance(images, list) else images)["Pixels"]


def _channel_names(file: Any, number: int) -> list[str]:
    """Empty unless each channel has one."""
    if file.series[number].kind != "ome":
        return []
    given = _ome_pixels(file, number).get("Channel", [])
    names = [(each or {}).get("Name") for each in (given if isinstance(given, list) else [given])]
    return [] if None in names else list(map(str, names))


def _spacing(file: Any, number: int) -> dict[str, Spacing]:
    sizes: dict[str, tuple[Any, Any]] = {}
    if file.series[number].kind == "ome":
        pixels = _ome_pixels(file, number)
        for name, key in _OME_SIZES.items():
            sizes[name] = pixels.get(key), pixels.get(f"{key}Unit", "s" if name == "t" else "um")
    elif given := file.imagej_metadata:
        unit = given.get("unit")
        for name, resolution in zip("xy", file.pages[0].resolution, strict=True):
            sizes[name] = resolution and 1 / resolution, given.get(f"{name}unit", unit)
        sizes["z"] = given.get("spacing", 1), given.get("zunit", unit)
        sizes["t"] = given.get("finterval"), given.get("tunit", "s")
    return {
        name: Spacing(0, abs(step), _UNIT_NAMES.get(unit))
        for name, (step, unit) in sizes.items()
        if isinstance(step, int | float) and step
    }


@contextmanager
def open_stack_writer(draft: Path, result: Contents) -> Iterator[npy.Contiguous]:
    """An uncompressed OME-TIFF, or a plain stack if OME-TIFF lacks the type or an axis."""
    model, dims = result.array, _dims_of(result)
    if model.dtype == bool:
        model = np.broadcast_to(np.uint8(0), model.shape)
    has_samples = _has_samples(dims)
    planar = dims[:-1] if has_samples else dims
    axes = "".join(each.upper() if each in STACK_DIMS else "Q" for each in planar)
    metadata: dict[str, Any] = {"axes": axes + "S" * has_samples}
    for name, (_, step, unit) in result.spacing.items():
        if name in dims and name in _OME_SIZES and unit in _UNITS:
            metadata |= {_OME_SIZES[name]: step, f"{_OME_SIZES[name]}Unit": _UNITS[unit][0]}
    if result.channel_names:
        metadata["Channel"] = {"Name": list(result.channel_names)}
    offset, _ = image_library("tifffile").imwrite(
        draft,
        shape=model.shape,
        dtype=model.dtype,
        photometric="rgb" if has_samples and model.shape[-1] == 3 else "minisblack",
        planarconfig="contig" if has_samples and model.shape[-1] > 1 else None,
        ome=model.dtype.name in _OME_TYPES and "Q" not in axes and axes.endswith("YX"),
        metadata=metadata,
        returnoffset=True,
    )
    with draft.open("r+b") as file:
        yield npy.Contiguous(file, offset, model, tuple(range(model.ndim)))


def as_picture(result: Contents) -> NDArray[Any]:
    """A stack's one plane, such as a projection leaves."""
    dims, shape = _dims_of(result), result.array.shape
    first = len(dims) - (3 if _has_samples(dims) else 2)
    if prod(shape[:first]) != 1:
        raise CommandError(
            f"the result is a stack of {prod(shape[:first])} planes; write .tif, .npy or .zarr"
        )
    return np.reshape(result.array, shape[first:])


def _dims_of(result: Contents) -> tuple[str, ...]:
    """Without names, a last axis of 3 or 4 holds colours, as tifffile takes it."""
    rank, last = result.array.ndim, "YXS" if result.array.shape[-1] in (3, 4) else "YX"
    return result.dims or _dims(last.rjust(rank, "Q"))


def _has_samples(dims: tuple[str, ...]) -> bool:
    """Whether the last axis holds the colours of each pixel."""
    return dims[-3:] in (("y", "x", "c"), ("y", "x", "s"))
