import struct
import sys
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from helpers import assert_close, assert_same, block_max, blocks

ORIENTATION = 274


def noise(dtype=np.uint8, channels=3):
    shape = (10, 14) if channels == 1 else (10, 14, channels)
    low, high = (
        (-1000, 1000) if np.dtype(dtype).kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    drawn = np.uint64 if np.dtype(dtype) == np.uint64 else np.int64
    return np.random.default_rng(0).integers(low, high, shape, drawn).astype(dtype)


def pooled(command, name, options=""):
    command.succeeds(f"run '{name}' out.npy --kernel 2 {options}")
    return np.load("out.npy")


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_png_keeps_its_type_and_channels(command, dtype, channels):
    pixels = noise(dtype, channels)
    Path("in.PNG").write_bytes(imagecodecs.png_encode(pixels))
    command.succeeds("run in.PNG out.PNG --kernel 2x2")
    assert_same(imagecodecs.png_decode(Path("out.PNG").read_bytes()), block_max(pixels))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "dtype",
    [
        "uint8",
        "int8",
        "uint16",
        "int16",
        "uint32",
        "int32",
        "uint64",
        "int64",
        "float16",
        "float32",
        "float64",
    ],
)
def test_every_tiff_that_is_written_is_read(command, dtype, channels):
    pixels = noise(dtype, channels)
    np.save("in.npy", pixels)
    command.succeeds("run in.npy copy.tif --kernel 1 --axes 0,1")
    assert_same(imagecodecs.tiff_decode(Path("copy.tif").read_bytes()), pixels)
    assert_same(pooled(command, "copy.tif"), block_max(pixels))


def test_planar_compressed_tiff(command):
    pixels = noise(np.uint16)
    planes = np.ascontiguousarray(np.moveaxis(pixels, -1, 0))
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": "lzw"}
    Path("in.tif").write_bytes(imagecodecs.tiff_encode(planes, **options))
    assert_same(pooled(command, "in.tif"), block_max(pixels))


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("stored", ["u1", "<u2", ">u2", ">i4", ">f4"])
def test_a_grey_tiff_on_its_side(command, stored, compression):
    pixels = noise(np.dtype(stored).name, 1)
    turned = [(ORIENTATION, "H", 1, 6)]
    tifffile.imwrite("in.tif", pixels.astype(stored), compression=compression, extratags=turned)
    assert_same(pooled(command, "in.tif"), block_max(np.rot90(pixels, -1)))


@pytest.mark.parametrize("mode", ["1", "P", "CMYK"])
def test_a_converted_tiff_on_its_side(command, mode):
    image = Image.fromarray(noise()).convert(mode)
    image.save("in.tif", tiffinfo={ORIENTATION: 6})
    seen = np.asarray(image.convert("L" if mode == "1" else "RGB"))
    assert_same(pooled(command, "in.tif"), block_max(np.rot90(seen, -1)))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_tiff_whose_zero_is_white(command, dtype):
    tifffile.imwrite("in.tif", ~noise(dtype, 1), photometric="miniswhite")
    assert_same(pooled(command, "in.tif"), block_max(noise(dtype, 1)))


@pytest.mark.parametrize("colours", [1, 3])
@pytest.mark.parametrize(("dtype", "opaque"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_premultiplied_colours_become_straight(command, dtype, opaque, colours):
    def image(*pixels):
        fifteenths = np.array([[[colour] * colours + [alpha] for colour, alpha in pixels]])
        return (fifteenths * opaque / 15).astype(dtype)

    kind = {"photometric": "rgb" if colours == 3 else "minisblack", "planarconfig": "contig"}
    tifffile.imwrite("in.tif", image((6, 15), (2, 5), (3, 3), (0, 0)), extrasamples=[1], **kind)
    command.succeeds("run in.tif out.tif --kernel 1")
    with tifffile.TiffFile("out.tif") as file:
        assert file.pages[0].extrasamples == (tifffile.EXTRASAMPLE.UNASSALPHA,)
        expected = image((6, 15), (6, 5), (15, 3), (0, 0))
        np.testing.assert_allclose(file.asarray(), expected, rtol=1e-6)


def test_a_tiff_keeps_its_infrared_band_and_may_have_overviews(command):
    pixels = noise(channels=4)
    with tifffile.TiffWriter("in.tif") as file:
        file.write(pixels, photometric="rgb", extrasamples=["unspecified"])
        file.write(pixels[::2, ::2], subfiletype=1)
    assert_same(pooled(command, "in.tif"), block_max(pixels))


@pytest.mark.parametrize(("name", "stored"), [("in.pgm", "<u2"), ("in.tif", ">u2")])
def test_16_bit_grey(command, name, stored):
    pixels = noise(np.uint16, 1)
    Image.fromarray(pixels.astype(stored)).save(name)
    assert_same(pooled(command, name), block_max(pixels))


@pytest.mark.parametrize("extension", ["bmp", "webp", "ppm", "tiff"])
def test_other_lossless_formats(command, extension):
    Image.fromarray(noise()).save(f"in.{extension}", lossless=True)
    command.succeeds(f"run in.{extension} out.{extension} --kernel 2")
    with Image.open(f"out.{extension}") as image:
        assert_same(np.asarray(image), block_max(noise()))


@pytest.mark.parametrize(
    ("name", "mode", "options", "seen_as"),
    [
        ("in.png", "P", {}, "RGB"),
        ("in.png", "P", {"transparency": 0}, "RGBA"),
        ("in.gif", "P", {}, "RGB"),
        ("in.png", "1", {}, "L"),
        ("in.JPG", "RGB", {"progressive": True}, "RGB"),
        ("in.jpeg", "CMYK", {}, "RGB"),
        ("a png called.jpg", "RGB", {"format": "PNG"}, "RGB"),
    ],
)
def test_colours_are_pooled_and_not_their_codes(command, name, mode, options, seen_as):
    Image.fromarray(noise()).convert(mode).save(name, **options)
    with Image.open(name) as image:
        assert_same(pooled(command, name), block_max(np.asarray(image.convert(seen_as))))


def with_chunk(png, kind, data):
    """Inserts a chunk after the header."""
    chunk = len(data).to_bytes(4, "big") + kind + data + zlib.crc32(kind + data).to_bytes(4, "big")
    return png[:33] + chunk + png[33:]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_rotated_image_is_pooled_upright(command, orientation):
    image = Image.fromarray(noise())
    exif = image.getexif()
    exif[ORIENTATION] = orientation
    for name in ("in.png", "in.tif"):
        image.save(name, exif=exif)
    with Image.open("in.png") as saved:
        expected = block_max(np.asarray(ImageOps.exif_transpose(saved)))
    assert expected.shape == ((7, 5, 3) if orientation > 4 else (5, 7, 3))
    assert_same(pooled(command, "in.png"), expected)
    assert_same(pooled(command, "in.tif"), expected)

    deep = imagecodecs.png_encode(noise().astype(np.uint16))
    Path("deep.png").write_bytes(with_chunk(deep, b"eXIf", exif.tobytes()[6:]))
    assert_same(pooled(command, "deep.png"), expected.astype(np.uint16))


def test_damaged_exif_does_not_hide_an_image(command):
    # The resolution, tag 282, should be a fraction and is text.
    tags = struct.pack("<IHHHIIHHI4sI", 8, 2, ORIENTATION, 3, 1, 6, 282, 2, 3, b"72", 0)
    for exif, turns in ((b"II*\0" + tags, -1), (b"not EXIF", 0)):
        Image.fromarray(noise()).save("in.png", exif=b"Exif\0\0" + exif)
        assert_same(pooled(command, "in.png"), block_max(np.rot90(noise(), turns)))


@pytest.mark.parametrize("name", ["in.png", "in.tif"])
def test_the_colour_profile_is_kept(command, name):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(noise()).save(name, icc_profile=profile)
    command.succeeds(f"run {name} out.jpg --kernel 2")
    with Image.open("out.jpg") as image:
        assert (image.size, image.info["icc_profile"]) == ((7, 5), profile)


def test_each_op_on_an_integer_image(command):
    Image.fromarray(noise()).save("in.png")
    windows, axes = blocks(noise().astype(np.float64)), (1, 3)
    blend = (windows.max(axes) + windows.mean(axes)) / 2
    assert_same(pooled(command, "in.png", "--op avg"), np.rint(windows.mean(axes)).astype("u1"))
    assert_same(pooled(command, "in.png", "--op sum"), windows.sum(axes).astype("i8"))
    assert_same(pooled(command, "in.png", "--op blend --blend .5"), np.rint(blend).astype("u1"))
    assert_close(pooled(command, "in.png", "--op lp"), np.sqrt((windows**2).sum(axes)))
    assert_close(pooled(command, "in.png", "--op var"), windows.var(axes))
    norms = pooled(command, "in.png", "--op lp --p 1 --dtype float64")
    assert_same(norms, windows.sum(axes))
    command.succeeds("run in.png out.tif --kernel 2 --op avg --dtype float32")
    assert_same(tifffile.imread("out.tif"), windows.mean(axes).astype("f4"))
    zarr = pytest.importorskip("zarr")
    command.succeeds("run in.png out.zarr --kernel 2 --op blend --blend .5")
    assert_same(zarr.open_array("out.zarr")[:], np.rint(blend).astype("u1"))


@pytest.mark.parametrize(
    ("pixels", "rest", "text"),
    [
        (noise(), "out.png --op sum", ".png cannot hold the result, int64 (5, 7, 3); write .tif"),
        (noise(), "out.png --op std", "float64 (5, 7, 3); write .tif or .npy"),
        (noise(), "out.png --op lp", "write .tif or .npy"),
        (noise(channels=4), "out.jpg", "write .png or .tif or .npy"),
        (noise(np.uint16, 1), "out.jpg", "uint16"),
    ],
)
def test_a_format_that_would_lose_values_is_refused(command, pixels, rest, text):
    Image.fromarray(pixels).save("in.png")
    command.fails(f"run in.png {rest} --kernel 2", text)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (imagecodecs.png_encode(noise())[:200], "truncated"),
        (imagecodecs.png_encode(noise(np.uint16))[:200], "truncated"),
        (b"not an image", "neither a .npy file nor a readable image"),
        (b"II*\0" + bytes(range(8, 99)), "damaged"),
        (b"P6 1 1 65535 " + bytes(6), "more than 8 bits"),
        (b"P5 100000 100000 255 ", "too many pixels"),
    ],
    ids=["short", "short and deep", "text", "bad tiff", "deep ppm", "huge"],
)
def test_an_unreadable_image_is_refused(command, data, text):
    Path("in.png").write_bytes(data)
    command.fails("run in.png out.png --kernel 2", text)


def test_further_frames_are_not_dropped_silently(command):
    second = Image.fromarray(noise()[::-1])
    Image.fromarray(noise()).save("in.gif", save_all=True, append_images=[second])
    command.fails("run in.gif out.png --kernel 2", "2 frames")


@pytest.mark.parametrize("module", ["PIL.Image", "imagecodecs"])
def test_a_missing_extra_is_named(command, monkeypatch, module):
    Path("in.png").write_bytes(imagecodecs.png_encode(noise(np.uint16)))
    monkeypatch.setitem(sys.modules, module, None)
    command.fails("run in.png out.png --kernel 2", "pip install 'ndpool[images]'")


@pytest.mark.parametrize(
    ("name", "most"), [("a.gif", 65_535), ("a.jpg", 65_500), ("a.webp", 16_383)]
)
@pytest.mark.parametrize("axis", [0, 1])
def test_a_side_too_long_for_the_format_is_refused(command, name, most, axis):
    line = f"run in.npy {name} --kernel 1,1"
    np.save("in.npy", np.zeros((most + 1, 4), np.uint8).swapaxes(0, axis))
    command.fails(line, f"at most {most:,} pixels a side; write .tif or .npy")
    np.save("in.npy", np.zeros((most, 4), np.uint8).swapaxes(0, axis))
    command.succeeds(line)


def test_an_encoders_own_refusal_is_one_line(command):
    np.save("in.npy", np.zeros((1, 1_000_001, 2), np.uint16))
    command.fails("run in.npy a.png --kernel 1 --axes 0,1", "cannot write a.png: the PNG encoder")


@pytest.mark.parametrize("depth", [1, 2, 4, 8, 16])
def test_a_grey_pngs_transparent_value_becomes_alpha(command, depth):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    # Two pixels, 0 and 1, of which the second is transparent.
    size = -(-2 * depth // 8)
    row = (1 << (8 * size - 2 * depth)).to_bytes(size, "big")
    Path("in.png").write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 2, 1, depth, 0, 0, 0, 0))
        + chunk(b"tRNS", struct.pack(">H", 1))
        + chunk(b"IDAT", zlib.compress(b"\0" + row))
        + chunk(b"IEND", b"")
    )
    command.succeeds("run in.png out.png --kernel 1")
    opaque = 65_535 if depth == 16 else 255
    pixels = imagecodecs.png_decode(Path("out.png").read_bytes())
    assert pixels.tolist() == [[[0, opaque], [opaque // (2**depth - 1), 0]]]
