"""Images as arrays of their own type, the way up that a viewer shows them.

Pillow does most of the work. It would silently cut a PNG's colour to 8 bits, and loses a grey PNG's
transparent value at most depths, so those go to imagecodecs. It lacks many of TIFF's types, drops
extra bands and misreads some byte orders, so tifffile reads every TIFF whose samples need no
conversion.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..messages import CommandError, reason
from .contents import IMAGE_DIMS, Contents
from .image_writer import FORMATS, image_library

_FORMAT_NAMES = sorted({each.name for each in FORMATS.values()})

# TIFF and EXIF tags.
_ORIENTATION, _ICC_PROFILE = 274, 34675
_ASSOCIATED_ALPHA = 1
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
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
    return image_library("PIL.Image")


def is_too_large(page: Any) -> bool:
    """Whether a TIFF's page has more pixels than Pillow decodes."""
    return bool(page.imagelength * page.imagewidth > 2 * _pillow().MAX_IMAGE_PIXELS)


def read(path: Path) -> Contents:
    """Of a TIFF it reads the first page."""
    pillow = _pillow()
    try:
        pixels, profile = _decode(path)
        return Contents(pixels, is_image=True, icc_profile=profile, dims=IMAGE_DIMS[: pixels.ndim])
    except (CommandError, MemoryError):
        raise
    except pillow.DecompressionBombError as error:
        raise CommandError(_TOO_MANY_PIXELS) from error
    except Exception as error:  # Each decoder has its own exceptions.
        raise CommandError(f"it is truncated or damaged ({reason(error)})") from error


def _decode(path: Path) -> tuple[NDArray[Any], bytes | None]:
    """The pixels, and the colour profile if there is one that still applies to them."""
    # Given a name, Pillow maps the file, and then scrambles a TIFF that is on its side.
    with path.open("rb") as file:
        if file.read(4) in TIFF_STARTS and (stored := _read_tiff(path)):
            return stored
        try:
            image = _pillow().open(file, formats=_FORMAT_NAMES)
        except _pillow().UnidentifiedImageError as error:
            raise CommandError(
                f"it is neither a .npy file nor a readable image ({', '.join(_FORMAT_NAMES)})"
            ) from error
        # A phone's JPEG may carry a depth map or a preview as a further frame.
        if image.format not in ("MPO", "TIFF") and (frames := getattr(image, "n_frames", 1)) > 1:
            raise CommandError(f"it has {frames} frames; save one of them, or all as a TIFF stack")
        profile = None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile")
        if not _has_deep_colour(image) and not _has_transparent_grey(image):
            pixels = _read_plain(image)
        elif image.format == "PNG":
            pixels = image_library("imagecodecs").png_decode(path.read_bytes())
        else:
            raise CommandError("its colours have more than 8 bits; save it as PNG or TIFF")
        return _upright(pixels, _orientation(image)), profile


def _has_deep_colour(image: Any) -> bool:
    """Whether Pillow would cut the samples to 8 bits."""
    is_colour = len(image.getbands()) > 1
    decoder_arguments = image.tile[0][3] if image.tile else ""
    if image.format == "PPM":
        return is_colour and isinstance(decoder_arguments, tuple) and decoder_arguments[-1] > 255
    return is_colour and image.format == "PNG" and ";16" in decoder_arguments


def _has_transparent_grey(image: Any) -> bool:
    """Whether it is a grey PNG in which one value stands for transparency."""
    is_grey = image.mode in ("L", "I", "I;16")
    return image.format == "PNG" and is_grey and "transparency" in image.info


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
    with image_library("tifffile").TiffFile(path) as file:
        page = file.pages[0]
        colours, bits = page.photometric.name, np.max(page.bitspersample)
        is_white_zero = colours == "MINISWHITE" and page.dtype.kind == "u" and page.ndim == 2
        is_plain = colours in ("MINISBLACK", "RGB") or is_white_zero
        if bits < 8 or (bits == 8 and not is_plain):
            return None
        if not is_plain:
            raise CommandError("it is not a flat grey or RGB image; save it as one, or as .npy")
        pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        if is_white_zero:
            pixels = (1 << int(bits)) - 1 - pixels
        if page.extrasamples[:1] == (_ASSOCIATED_ALPHA,):
            _straighten(pixels, page.samplesperpixel - len(page.extrasamples), int(bits))
        return _upright(pixels, page.tags.valueof(_ORIENTATION, 1)), page.tags.valueof(_ICC_PROFILE)


def _straighten(pixels: NDArray[Any], colours: int, bits: int) -> None:
    """Divides premultiplied colours by their alpha, since every format is written without that."""
    alpha, kind = pixels[..., colours], pixels.dtype.kind
    opaque = 1 if kind == "f" else (1 << (bits - (kind == "i"))) - 1
    for channel in range(colours):
        stored = pixels[..., channel]
        straight = np.zeros(stored.shape)
        np.divide(stored * np.float64(opaque), alpha, out=straight, where=alpha > 0)
        stored[...] = straight if kind == "f" else np.rint(straight).clip(0, opaque)


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    mirrored, turns = _UPRIGHT.get(orientation, (False, 0))
    return np.asarray(np.rot90(pixels[:, ::-1] if mirrored else pixels, turns))
