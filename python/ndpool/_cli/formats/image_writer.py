"""Arrays as image files, in formats that hold their type and channels unchanged."""

import io
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..atomic import Writer
from ..messages import CommandError, import_extra, reason


class _Format(NamedTuple):
    name: str
    dtypes: tuple[str, ...]
    channels: tuple[int, ...]
    options: dict[str, Any]
    longest_side: int = 2**31 - 1


_TIFF_INTEGERS = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64")
_TIFF_TYPES = (*_TIFF_INTEGERS, "float16", "float32", "float64")
_JPEG = _Format("JPEG", ("uint8",), (1, 3), {"quality": 95, "subsampling": 0}, 65_500)
_TIFF = _Format("TIFF", _TIFF_TYPES, (1, 2, 3, 4), {})
FORMATS = {
    ".png": _Format("PNG", ("uint8", "uint16"), (1, 2, 3, 4), {}),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".bmp": _Format("BMP", ("uint8",), (1, 3), {}),
    ".gif": _Format("GIF", ("uint8",), (1, 3), {}, 65_535),
    ".webp": _Format("WEBP", ("uint8",), (1, 3, 4), {"lossless": True, "exact": True}, 16_383),
    ".pgm": _Format("PPM", ("uint8", "uint16"), (1,), {}),
    ".ppm": _Format("PPM", ("uint8",), (3,), {}),
}


def image_library(module: str) -> Any:
    return import_extra(module, "images", "an image")


def writer(extension: str, array: NDArray[Any], icc_profile: bytes | None) -> Writer:
    """What writes `array` as an image. Refuses a format that cannot hold it unchanged."""
    kind = FORMATS[extension]
    if array.ndim not in (2, 3) or array.size == 0:
        raise CommandError(f"the result's shape {array.shape} is not an image's; write .npy")
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.dtype.name not in kind.dtypes or channels not in kind.channels:
        able = [
            other
            for other in (".png", ".tif")
            if array.dtype.name in FORMATS[other].dtypes and channels in FORMATS[other].channels
        ]
        raise CommandError(
            f"{extension} cannot hold the result, {array.dtype.name} {array.shape}; "
            f"write {' or '.join([*able, '.npy'])}"
        )
    if max(array.shape[:2]) > kind.longest_side:
        raise CommandError(
            f"the result's shape is {array.shape}, but {extension} holds at most "
            f"{kind.longest_side:,} pixels a side; write .tif or .npy"
        )
    pixels = np.ascontiguousarray(array.reshape(array.shape[:2]) if channels == 1 else array)
    try:
        encoded = _encode(pixels, channels, kind, icc_profile)
    except (CommandError, MemoryError):
        raise
    except Exception as error:  # Each encoder has its own limits, and its own exceptions.
        raise CommandError(
            f"the {kind.name} encoder refuses the result, {array.dtype.name} {array.shape} "
            f"({reason(error)}); write .npy"
        ) from error
    return lambda file: file.write(encoded)


def _encode(pixels: NDArray[Any], channels: int, kind: _Format, icc_profile: bytes | None) -> bytes:
    """In memory, because encoders that write to a file themselves can miss a short write."""
    buffer = io.BytesIO()
    if pixels.dtype == np.uint8 or (channels == 1 and pixels.dtype in ("uint16", "int32", "f4")):
        profile = {"icc_profile": icc_profile} if icc_profile else {}
        image_library("PIL.Image").fromarray(pixels).save(
            buffer, kind.name, **kind.options, **profile
        )
    elif kind.name == "PNG":
        buffer.write(image_library("imagecodecs").png_encode(pixels))
    else:
        image_library("tifffile").imwrite(
            buffer,
            pixels,
            photometric="rgb" if channels > 2 else "minisblack",
            planarconfig="contig" if channels > 1 else None,
            extrasamples=["unassalpha"] if channels in (2, 4) else None,
        )
    return buffer.getvalue()
