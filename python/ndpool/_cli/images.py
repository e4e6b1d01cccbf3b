"""Images as arrays of their own type, the way up that a viewer shows them.

Pillow does most of the work. It would silently cut a PNG's colour to 8 bits, so that goes to
imagecodecs. It lacks many of TIFF's types, drops extra bands and misreads some byte orders, so
tifffile reads every TIFF whose samples need no conversion.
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
_ORIENTATION, _ICC_PROFILE = 274, 34675
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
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


def _pillow() -> Any:
    return import_extra("PIL.Image", "images", "an image")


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
    # Given a name, Pillow maps the file, and then scrambles a TIFF that is on its side.
    with path.open("rb") as file:
        if file.read(4) in _TIFF_STARTS and (stored := _read_tiff(path)):
            return stored
        try:
            image = _pillow().open(file, formats=_FORMAT_NAMES)
        except _pillow().UnidentifiedImageError as error:
            raise CommandError(
                f"it is neither a .npy file nor a readable image ({', '.join(_FORMAT_NAMES)})"
            ) from error
        # A phone's JPEG may carry a depth map or a preview as a further frame.
        if image.format not in ("MPO", "TIFF"):
            _refuse_frames(getattr(image, "n_frames", 1))
        profile = None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile")
        if not _has_deep_colour(image):
            pixels = _read_plain(image)
        elif image.format == "PNG":
            pixels = _deep_library("imagecodecs").png_decode(path.read_bytes())
        else:
            raise CommandError("its colours have more than 8 bits; save it as PNG or TIFF")
        return _upright(pixels, _orientation(image)), profile


def _refuse_frames(count: int) -> None:
    if count > 1:
        raise CommandError(f"it has {count} frames; save one of them, or all as .npy")


def _has_deep_colour(image: Any) -> bool:
    """Whether Pillow would cut the samples to 8 bits."""
    is_colour = len(image.getbands()) > 1
    decoder_arguments = image.tile[0][3] if image.tile else ""
    if image.format == "PPM":
        return is_colour and isinstance(decoder_arguments, tuple) and decoder_arguments[-1] > 255
    return is_colour and image.format == "PNG" and ";16" in decoder_arguments


def _read_plain(image: Any) -> NDArray[Any]:
    if image.mode[0] in "IF":
        # Pillow widens a 16-bit PGM.
        return np.asarray(image, np.float32 if image.mode == "F" else np.uint16)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return np.asarray(image.convert(mode + "A" * image.has_transparency_data))


def _orientation(image: Any) -> int:
    """What is left to apply once the pixels are decoded. Pillow turns a TIFF by itself."""
    try:
        return int(image.getexif().get(_ORIENTATION, 1))
    except (SyntaxError, TypeError, ValueError):  # Viewers show an image with damaged EXIF too.
        return 1


def _read_tiff(path: Path) -> tuple[NDArray[Any], bytes | None] | None:
    """None if Pillow must convert the samples, as those of a palette or of CMYK."""
    with _deep_library("tifffile").TiffFile(path) as file:
        page = file.pages[0]
        # Thumbnails and overviews repeat the first page. ImageJ may store a stack as one page.
        _refuse_frames(1 + sum(not each.is_reduced for each in file.pages[1:]))
        _refuse_frames((file.imagej_metadata or {}).get("images", 1))
        # The point at which Pillow refuses.
        if page.imagelength * page.imagewidth > 2 * _pillow().MAX_IMAGE_PIXELS:
            raise CommandError(_TOO_MANY_PIXELS)
        colours, bits = page.photometric.name, np.max(page.bitspersample)
        is_white_zero = colours == "MINISWHITE" and page.dtype.kind == "u" and page.ndim == 2
        is_plain = (colours in ("MINISBLACK", "RGB") or is_white_zero) and "Z" not in page.axes
        is_premultiplied = 1 in page.extrasamples
        if bits < 8 or (bits == 8 and (is_premultiplied or not is_plain)):
            return None
        if not is_plain:
            raise CommandError("it is not a flat grey or RGB image; save it as one, or as .npy")
        pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        if is_white_zero:
            pixels = (1 << int(bits)) - 1 - pixels
        return _upright(pixels, page.tags.valueof(_ORIENTATION, 1)), page.tags.valueof(_ICC_PROFILE)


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
