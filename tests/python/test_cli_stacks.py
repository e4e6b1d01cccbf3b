"""`ndpool run` on TIFF stacks and HDF5 files."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image

import ndpool
from helpers import assert_same, run_python

VOLUME = np.random.default_rng(0).integers(0, 60_000, (6, 20, 22)).astype(np.uint16)
HALVED = ndpool.max_pool(VOLUME, (2, 2, 2))


def page_by_page(name, volume):
    with tifffile.TiffWriter(name) as file:
        for plane in volume:
            file.write(plane)


def with_pillow(name, volume):
    first, *others = map(Image.fromarray, volume)
    first.save(name, save_all=True, append_images=others, compression="tiff_lzw")


def with_options(**options):
    return lambda name, volume: tifffile.imwrite(name, volume, **options)


WRITERS = {
    "plain": with_options(),
    "big-endian": with_options(byteorder=">", bigtiff=True),
    "tiled": with_options(compression="zstd", tile=(16, 16)),
    "volumetric": with_options(volumetric=True, tile=(2, 16, 16)),
    "imagej": with_options(imagej=True, metadata={"axes": "ZYX"}),
    "imagej in one page": with_options(imagej=True, truncate=True, metadata={"axes": "ZYX"}),
    "ome": with_options(ome=True, compression="zlib", metadata={"axes": "ZYX"}),
    "page by page": page_by_page,
    "pillow": with_pillow,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_stacks_as_people_save_them(command, writer):
    WRITERS[writer]("in.tif", VOLUME)
    command.succeeds("run in.tif out.tif --kernel 2 --memory 8K")
    assert_same(tifffile.imread("out.tif"), HALVED)


def test_ome_tiff_pools_space_and_scales_its_pixel_size(command):
    movie = np.stack([[VOLUME, VOLUME // 2]] * 3).transpose(0, 2, 1, 3, 4)
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeZ": 900, "PhysicalSizeZUnit": "nm"}
    names = {"Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite("in.ome.tif", movie, metadata={"axes": "TZCYX", **sizes, **names})
    command.succeeds("run in.ome.tif out.ome.tif --kernel 2")
    with tifffile.TiffFile("out.ome.tif") as file:
        assert file.series[0].axes == "TZCYX"
        assert_same(file.asarray(), ndpool.max_pool(movie, 2, axes=(1, 3, 4)))
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert (pixels["PhysicalSizeX"], pixels["PhysicalSizeXUnit"]) == (0.5, "\N{MICRO SIGN}m")
    assert (pixels["PhysicalSizeZ"], pixels["PhysicalSizeZUnit"]) == (1800, "nm")
    assert [each["Name"] for each in pixels["Channel"]] == ["DAPI", "GFP"]
    command.succeeds("run in.ome.tif mixed.tif --kernel c=2")
    assert "DAPI" not in tifffile.tiffcomment("mixed.tif")
    command.succeeds("run in.ome.tif sums.tif --op sum --kernel t=3")
    assert_same(tifffile.imread("sums.tif"), movie.sum(axis=0, keepdims=True, dtype=np.int64))


def test_one_plane_keeps_its_pixel_size(command):
    tifffile.imwrite("in.ome.tif", VOLUME[0], metadata={"PhysicalSizeX": 0.25})
    command.succeeds("run in.ome.tif out.tif --kernel 2")
    assert 'PhysicalSizeX="0.5"' in tifffile.tiffcomment("out.tif")
    command.succeeds("run in.ome.tif out.png --kernel 2")
    assert_same(np.asarray(Image.open("out.png")), tifffile.imread("out.tif"))


def test_colours_are_not_pooled_and_a_projection_is_a_picture(command, rng):
    frames = rng.integers(0, 256, (5, 8, 6, 3), np.uint8)
    tifffile.imwrite("in.tif", frames)
    command.succeeds("run in.tif out.tif --kernel 2,2")
    assert_same(tifffile.imread("out.tif"), ndpool.max_pool(frames, 2, axes=(1, 2)))
    command.succeeds("run in.tif top.png --global --axes z")
    assert_same(np.asarray(Image.open("top.png")), frames.max(axis=0))
    command.fails("run in.tif out.png --kernel 2", "a stack of 2 planes; write .tif")


def test_one_series_of_several(command):
    with tifffile.TiffWriter("in.tif", ome=True) as file:
        file.write(VOLUME[:, :4], metadata={"axes": "ZYX"})
        file.write(VOLUME, metadata={"axes": "ZYX"})
    command.fails("run in.tif out.npy --kernel 2", "2 images or stacks; name one by its number")
    command.succeeds("run in.tif:/1 out.npy --kernel 2")
    assert_same(np.load("out.npy"), HALVED)


def test_a_plane_too_large_for_a_picture_goes_in_tiles(command, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    tifffile.imwrite("in.tif", VOLUME[0], compression="zlib", tile=(16, 16))
    command.succeeds("run in.tif out.npy --kernel 2")
    assert_same(np.load("out.npy"), ndpool.max_pool(VOLUME[0], (2, 2)))


@pytest.mark.parametrize("share", [0.4, 0.7])
@pytest.mark.parametrize("writer", WRITERS)
def test_a_truncated_stack_is_not_taken_for_a_shorter_one(command, writer, share):
    WRITERS[writer]("in.tif", VOLUME)
    whole = Path("in.tif").read_bytes()
    Path("in.tif").write_bytes(whole[: int(len(whole) * share)])
    command.fails("run in.tif out.npy --kernel 1", "cannot read")


def test_planes_in_a_file_that_is_absent_are_not_zeros(command):
    tifffile.imwrite("whole.tif", VOLUME, ome=True, metadata={"axes": "ZYX"})
    xml = tifffile.tiffcomment("whole.tif").replace(
        '<TiffData IFD="0" PlaneCount="6"/>',
        '<TiffData IFD="0" PlaneCount="3"/><TiffData FirstZ="3" PlaneCount="3">'
        '<UUID FileName="rest.tif">urn:uuid:1</UUID></TiffData>',
    )
    tifffile.imwrite("in.tif", VOLUME[:3], photometric="minisblack", description=xml, metadata=None)
    command.fails("run in.tif out.npy --kernel 2", "some of its planes are missing")


def test_one_plane_of_a_set_is_a_picture(command):
    tifffile.imwrite("whole.tif", VOLUME, ome=True, metadata={"axes": "ZYX"})
    xml = tifffile.tiffcomment("whole.tif")
    tifffile.imwrite("in.tif", VOLUME[0], description=xml, metadata=None)
    command.succeeds("run in.tif out.npy --kernel 1")
    assert_same(np.load("out.npy"), VOLUME[0])
    command.fails("run in.tif:/0 out.npy --kernel 1", "some of its planes are missing")


@pytest.mark.parametrize(
    "options", [{}, {"chunks": (2, 8, 8), "compression": "gzip"}, {"dtype": ">u2"}]
)
@pytest.mark.parametrize("name", ["in.h5", "in.h5:/volumes/raw", "in.h5:volumes/raw"])
def test_hdf5(command, options, name):
    with h5py.File("in.h5", "w", userblock_size=512 if options else 0) as file:
        file.create_dataset("volumes/raw", data=VOLUME, **options)
    command.succeeds(f"run {name} out.npy --kernel 2,2,2 --memory 4K")
    assert_same(np.load("out.npy"), HALVED)


def test_a_volume_in_hdf5_becomes_a_stack_or_a_projection(command):
    with h5py.File("in.h5", "w") as file:
        file["raw"], file["photo"] = VOLUME, VOLUME[:, :, :3].astype(np.uint8)
    command.succeeds("run in.h5:/raw out.tif --kernel 2,2,2")
    assert_same(tifffile.imread("out.tif"), HALVED)
    command.succeeds("run in.h5:/raw top.png --global --axes 0")
    assert_same(np.asarray(Image.open("top.png")), VOLUME.max(axis=0))
    command.succeeds("run in.h5:/photo small.png --kernel 2 --axes 0,1")
    assert np.shape(Image.open("small.png")) == (3, 10, 3)


def test_hdf5_declares_names_holes_and_packing(command):
    with h5py.File("in.h5", "w") as file:
        array = file.create_dataset("t", data=np.array([[0, 8, -1, -1]], np.int16))
        array.attrs.update(scale_factor=[0.5], add_offset=[280], _FillValue=np.int16(-1))
        array.dims[0].label, array.dims[1].label = "row", "column"
    command.succeeds("run in.h5 out.npy --op avg --kernel column=2")
    assert_same(np.load("out.npy"), np.array([[282, np.nan]]))


def test_hdf5_refusals(command, monkeypatch):
    with h5py.File("in.h5", "w") as file:
        file["a"], file["words"] = VOLUME, ["x", "y"]
        file.create_dataset("odd", (4,), "u1", compression=32_999, allow_unknown_filter=True)
        layout = h5py.VirtualLayout((4,), "u1")
        layout[:] = h5py.VirtualSource("absent.h5", "a", (4,))
        file.create_virtual_dataset("virtual", layout)
    rest = "out.npy --kernel 2,"
    command.fails(f"run in.h5 {rest}", "it holds 4 arrays; name one, as in in.h5:/a")
    command.fails(f"run in.h5:/b {rest}", "it has no array /b")
    command.fails(f"run in.h5:/words {rest}", "object")
    command.fails(f"run in.h5:/odd {rest}", "filter 32999, which is not installed")
    command.fails(f"run in.h5:/virtual {rest}", "lies in absent.h5")
    Path("cut.h5").write_bytes(Path("in.h5").read_bytes()[:3000])
    command.fails(f"run cut.h5:/a {rest}", "truncated")
    monkeypatch.setitem(sys.modules, "h5py", None)
    command.fails(f"run in.h5:/a {rest}", "pip install 'ndpool[hdf5]'")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(
    "line",
    [
        "run in.tif out.npy --kernel 8",
        "run in.h5 out.npy --kernel 8,8,8",
        "pyramid in.tif out.zarr",
    ],
)
def test_a_file_larger_than_the_budget_stays_within_it(command, line):
    # Both files are sparse, and take no disk.
    tifffile.imwrite("in.tif", shape=(128, 1024, 1024), dtype=np.float32)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("raw", (128, 1024, 1024), np.float32, chunks=(64, 64, 64))
    code = (
        "import sys; from ndpool._cli import main; assert not main(sys.argv[1:]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    finished = run_python("-c", code, *f"{line} --memory 160M".split())
    assert int(finished.stdout.split()[-1]) < 160 << 10
