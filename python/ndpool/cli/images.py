"""Images as arrays of their own type, the way up that a viewer shows them.

Pillow does most of the work. It would silently cut colour to 8 bits and it lacks many of TIFF's
types, so those images go to imagecodecs and tifffile.
"""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .atomic import Writer
from .messages import CommandError, import_extra, reason


class _Format(NamedTuple):
    name: str
    dtypes: tuple[str, ...]
    channels: tuple[int, ...]
    options: dict[str, Any]


_TIFF_TYPES = ("uint8", "int8", "uint16", "int16", "int32", "float16", "float32", "float64")
_JPEG = _Format("JPEG", ("uint8",), (1, 3), {"quality": 95, "subsampling": 0})
_TIFF = _Format("TIFF", _TIFF_TYPES, (1, 2, 3, 4), {})
FORMATS = {
    ".png": _Format("PNG", ("uint8", "uint16"), (1, 2, 3, 4), {}),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".bmp": _Format("BMP", ("uint8",), (1, 3), {}),
    ".gif": _Format("GIF", ("uint8",), (1, 3), {}),
    ".webp": _Format("WEBP", ("uint8",), (1, 3, 4), {"lossless": True, "exact": True}),
    ".pgm": _Format("PPM", ("uint8", "uint16"), (1,), {}),
    ".ppm": _Format("PPM", ("uint8",), (3,), {}),
}
_FORMAT_NAMES = sorted({each.name for each in FORMATS.values()})

# TIFF and EXIF tags.
_BITS_PER_SAMPLE, _ORIENTATION, _SAMPLE_FORMAT = 258, 274, 339
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# Grey uint16, int32 and float32, as TIFF's (bits, sample format).
_PILLOW_TIFF_GREYS = ((16, 1), (32, 2), (32, 3))
_TOO_MANY_PIXELS = "it has too many pixels to decode safely; save it as .npy"
# For each EXIF orientation: mirror left to right or not, then quarter turns anticlockwise.
_UPRIGHT = {
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}


def _pillow(module: str = "Image") -> Any:
    return import_extra(f"PIL.{module}", "images", "an image")


def _deep_library(module: str) -> Any:
    return import_extra(module, "images", "an image of this type")


def read(path: Path) -> tuple[NDArray[Any], bytes | None]:
    """The pixels, and the colour profile if there is one that still applies to them."""
    pillow = _pillow()
    try:
        return _decode(path)
    except (CommandError, MemoryError):
        raise
    except pillow.DecompressionBombError as error:
        raise CommandError(_TOO_MANY_PIXELS) from error
    except Exception as error:  # Each decoder has its own exceptions.
        raise CommandError(f"it is truncated or damaged ({reason(error)})") from error


def _decode(path: Path) -> tuple[NDArray[Any], bytes | None]:
    try:
        image = _pillow().open(path, formats=_FORMAT_NAMES)
    except _pillow().UnidentifiedImageError as error:
        with path.open("rb") as file:
            if file.read(4) in _TIFF_STARTS:
                return _read_deep_tiff(path), None
        raise CommandError(
            f"it is neither a .npy file nor a readable image ({', '.join(_FORMAT_NAMES)})"
        ) from error
    with image:
        # A phone's JPEG may carry a depth map or a preview as a further frame.
        _refuse_frames(1 if image.format == "MPO" else getattr(image, "n_frames", 1))
        profile = None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile")
        if not _is_deep(image):
            return _read_plain(image), profile
        if image.format == "TIFF":
            return _read_deep_tiff(path), profile
        if image.format != "PNG":
            raise CommandError("its colours have more than 8 bits; save it as PNG or TIFF")
        pixels = _deep_library("imagecodecs").png_decode(path.read_bytes())
        return _upright(pixels, image.getexif().get(_ORIENTATION, 1)), profile


def _refuse_frames(count: int) -> None:
    if count > 1:
        raise CommandError(f"it has {count} frames; save one of them, or all as .npy")


def _is_deep(image: Any) -> bool:
    """Whether Pillow would change the samples' type."""
    is_colour = len(image.getbands()) > 1
    if image.format == "TIFF":
        bits, form = (image.tag_v2.get(tag, (1,))[0] for tag in (_BITS_PER_SAMPLE, _SAMPLE_FORMAT))
        return (bits > 8 or form != 1) and (is_colour or (bits, form) not in _PILLOW_TIFF_GREYS)
    decoder_arguments = image.tile[0][3] if image.tile else ""
    if image.format == "PPM":
        return is_colour and isinstance(decoder_arguments, tuple) and decoder_arguments[-1] > 255
    return is_colour and image.format == "PNG" and ";16" in decoder_arguments


def _read_plain(image: Any) -> NDArray[Any]:
    upright = _pillow("ImageOps").exif_transpose(image)
    if upright.mode[0] in "IF":
        # Pillow widens a 16-bit PGM.
        pixels = np.asarray(upright)
        return pixels if image.format == "TIFF" or upright.mode == "F" else pixels.astype(np.uint16)
    mode = "L" if upright.mode in ("1", "L", "LA") else "RGB"
    return np.asarray(upright.convert(mode + "A" * upright.has_transparency_data))


def _read_deep_tiff(path: Path) -> NDArray[Any]:
    with _deep_library("tifffile").TiffFile(path) as file:
        _refuse_frames(len(file.pages))
        page = file.pages[0]
        if page.photometric.name not in ("MINISBLACK", "RGB") or "Z" in page.axes:
            raise CommandError("it is not a flat grey or RGB image; save it as one, or as .npy")
        # The point at which Pillow refuses.
        if page.imagelength * page.imagewidth > 2 * _pillow().MAX_IMAGE_PIXELS:
            raise CommandError(_TOO_MANY_PIXELS)
        pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        return _upright(pixels, page.tags.valueof(_ORIENTATION, 1))


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    mirrored, turns = _UPRIGHT.get(orientation, (False, 0))
    return np.asarray(np.rot90(pixels[:, ::-1] if mirrored else pixels, turns))


def writer(extension: str, array: NDArray[Any], icc_profile: bytes | None) -> Writer:
    """What writes `array` as an image. Refuses a format that would change its type or channels."""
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
    pixels = np.ascontiguousarray(array.reshape(array.shape[:2]) if channels == 1 else array)
    encoded = _encode(pixels, channels, kind, icc_profile)
    return lambda file: file.write(encoded)


def _encode(pixels: NDArray[Any], channels: int, kind: _Format, icc_profile: bytes | None) -> bytes:
    """In memory, because encoders that write to a file themselves can miss a short write."""
    buffer = io.BytesIO()
    if pixels.dtype == np.uint8 or (channels == 1 and pixels.dtype in ("uint16", "int32", "f4")):
        profile = {"icc_profile": icc_profile} if icc_profile else {}
        _pillow().fromarray(pixels).save(buffer, kind.name, **kind.options, **profile)
    elif kind.name == "PNG":
        buffer.write(_deep_library("imagecodecs").png_encode(pixels))
    else:
        _deep_library("tifffile").imwrite(
            buffer,
            pixels,
            photometric="rgb" if channels > 2 else "minisblack",
            planarconfig="contig" if channels > 1 else None,
            extrasamples=["unassalpha"] if channels in (2, 4) else None,
        )
    return buffer.getvalue()
