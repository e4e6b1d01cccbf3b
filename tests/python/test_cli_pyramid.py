"""`ndpool pyramid`. ome-zarr-models validates and reads each result."""

import re
import resource
import signal
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import rasterio
import tifffile
import xarray as xr
import zarr
from ome_zarr_models.v05.image import Image
from PIL import Image as Picture

import ndpool
from conftest import folder_contents
from helpers import assert_close, assert_same, run_python
from ndpool._cli import pyramid_writer

VOLUME = np.random.default_rng(0).integers(0, 60_000, (21, 50, 67)).astype(np.uint16)


def read(name="out.ome.zarr"):
    """The axes, and each level's array, scale and translation."""
    group = zarr.open_group(name, mode="r")
    (image,) = Image.from_zarr(group).ome_attributes.multiscales
    levels = []
    for entry in image.datasets:
        scale, shift = entry.coordinateTransformations
        levels.append((group[entry.path], scale.scale, shift.translation))
    return [(each.name, each.type, each.unit) for each in image.axes], *zip(*levels, strict=True)


def assert_levels(arrays, x, *arguments, **keywords):
    expected = ndpool.pyramid(x, *arguments, **keywords)
    assert_same(arrays[0][:], x.astype(expected[0].dtype))
    for array, level in zip(arrays[1:], expected, strict=True):
        (assert_close if level.dtype.kind == "f" else assert_same)(array[:], level)


def test_a_volume(command, rng):
    volume = rng.integers(0, 9, (70, 130, 140), np.uint16)
    np.save("in.npy", volume)
    printed = command.succeeds("pyramid in.npy out.ome.zarr")
    assert printed.splitlines()[-1] == "  4 uint16 (5, 9, 9)"
    axes, arrays, scales, translations = read()
    assert axes == [(name, "space", None) for name in "zyx"]
    assert_levels(arrays, volume, 2, 4)
    assert scales == tuple([2.0**level] * 3 for level in range(5))
    assert translations == tuple([centre] * 3 for centre in (0, 0.5, 1.5, 3.5, 7.5))
    assert {array.chunks for array in arrays} == {(64, 64, 64)}
    assert arrays[0].shards == (128, 192, 192)
    assert arrays[0].nbytes_stored() < volume.nbytes / 3


@pytest.mark.parametrize(
    ("options", "arguments", "keywords"),
    [
        ("--levels 7 --memory 1M", (2, 7), {}),
        ("--levels 4 --op var --factor 3 --memory 8M", (3, 4, "var"), {}),
        ("--levels 6 --op sum --factor 1,2,2 --memory 2M", ((1, 2, 2), 6, "sum"), {}),
        ("--levels 3 --op max --factor x=10,z=2 --memory 1M", ((2, 1, 10), 3, "max"), {}),
        ("--levels 3 --op mode --memory 1M", (2, 3, "mode"), {}),
        (
            "--levels 2 --op quantile --q 0.9 --axes y,x",
            (2, 2, "quantile"),
            {"q": 0.9, "axes": (1, 2)},
        ),
        ("--levels 6 --where where.npy --min-count 3 --memory 1M", (2, 6), {"min_count": 3}),
    ],
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_any_budget_gives_the_levels_of_the_whole(command, options, arguments, keywords, order):
    np.save("in.npy", np.asarray(VOLUME, order=order))
    np.save("where.npy", where := VOLUME[0] % 3 == 0)
    command.succeeds(f"pyramid in.npy out.ome.zarr {options}")
    masks = {"where": where} if "--where" in options else {}
    assert_levels(read()[1], VOLUME, *arguments, **keywords, **masks)


def test_each_cell_is_read_once(command, monkeypatch):
    np.save("in.npy", VOLUME)
    reads, read_operands = np.zeros(VOLUME.shape, int), pyramid_writer.read_operands

    def counted(arrays, region):
        assert reads[region].size < reads.size / 4
        reads[region] += 1
        return read_operands(arrays, region)

    monkeypatch.setattr(pyramid_writer, "read_operands", counted)
    command.succeeds("pyramid in.npy out.ome.zarr --levels 7 --memory 1M")
    assert (reads == 1).all()


def test_a_terminal_gets_a_progress_bar(command, monkeypatch):
    np.save("in.npy", VOLUME)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert command.status("pyramid in.npy out.ome.zarr --memory 1M") == 0
    shares = [int(each) for each in re.findall(r"(\d+)%", command.capture.readouterr().err)]
    assert shares == sorted(shares)
    assert (shares[0], shares[-1], len(set(shares)) > 4) == (0, 100, True)


def test_ome_tiff_gives_its_axes_and_pixel_sizes(command):
    movie = np.stack([[VOLUME[:6], VOLUME[6:12]]] * 3).transpose(0, 2, 1, 3, 4)
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2, "TimeIncrement": 30}
    tifffile.imwrite("in.ome.tif", movie, metadata={"axes": "TZCYX", **sizes})
    command.succeeds("pyramid in.ome.tif out.ome.zarr --levels 2")
    axes, arrays, scales, translations = read()
    assert axes[:3] == [
        ("t", "time", "second"),
        ("c", "channel", None),
        ("z", "space", "micrometer"),
    ]
    assert_levels(arrays, movie.transpose(0, 2, 1, 3, 4), 2, 2, axes=(2, 3, 4))
    assert (scales[2], translations[2]) == ([30, 1, 8, 2, 2], [0, 0, 3, 0.75, 0.75])

    # A level of one pyramid starts another at its own scale, and the image itself at level 0.
    command.succeeds("pyramid out.ome.zarr/1 next.ome.zarr --levels 1 --op max")
    assert [each[1] for each in read("next.ome.zarr")[2:]] == [scales[2], translations[2]]
    command.succeeds("run out.ome.zarr half.npy --op avg --kernel 2 --ceil-mode")
    assert_same(np.load("half.npy"), arrays[1][:])


def test_imagej_and_hdf5_give_their_pixel_sizes(command):
    metadata = {"axes": "ZYX", "unit": "micron", "spacing": 3}
    tifffile.imwrite("in.tif", VOLUME, imagej=True, resolution=(4, 2), metadata=metadata)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("raw", data=VOLUME).attrs["element_size_um"] = [3, 0.5, 0.25]
    for name in ("in.tif", "in.h5:/raw"):
        command.succeeds(f"pyramid {name} out.ome.zarr --levels 1")
        axes, _, scales, _ = read()
        assert (axes[0], scales[1]) == (("z", "space", "micrometer"), [6, 1, 0.5])


def test_channels_move_to_the_front(command):
    pixels = VOLUME[:3].T.astype(np.uint8)
    Picture.fromarray(pixels).save("in.png")
    np.save("in.npy", pixels)
    for source in ("in.png", "in.npy --dims y,x,c"):
        command.succeeds(f"pyramid {source} out.ome.zarr --levels 2")
        axes, arrays, _, _ = read()
        assert [each[0] for each in axes] == ["c", "y", "x"]
        assert_levels(arrays, pixels.transpose(2, 0, 1), 2, 2, axes=(1, 2))


def test_a_packed_grid_with_holes(command):
    values = np.array([[[280, 282, np.nan, np.nan], [284, np.nan, np.nan, np.nan]]] * 2)
    grid = xr.Dataset({"t": (("month", "lat", "lon"), values)}, {"lon": [10, 20, 30, 40]})
    packing = {"dtype": "int16", "scale_factor": 0.5, "add_offset": 200, "_FillValue": -1}
    grid.to_netcdf("in.nc", encoding={"t": packing})
    command.succeeds("pyramid in.nc out.ome.zarr --levels 2")
    _, arrays, scales, translations = read()
    assert_same(arrays[0][:], values)
    assert_same(arrays[1][:], np.array([[[282, np.nan]]] * 2))
    assert (scales[1], translations[1]) == ([1, 2, 20], [0, 0.5, 15])


def test_a_raster_with_a_mask_and_nodata(command):
    size = {"count": 2, "height": 2, "width": 2, "dtype": "int16", "nodata": -9}
    with rasterio.open(
        "in.tif", "w", transform=rasterio.Affine(30, 0, 0, 0, -30, 90), **size
    ) as file:
        file.write(np.array([[[1, 2], [-9, 50]]] * 2, np.int16))
        file.write_mask(np.array([[True, True], [True, False]]))
    command.succeeds("pyramid in.tif out.ome.zarr --levels 1 --dtype float32")
    _, arrays, scales, translations = read()
    assert_same(arrays[0][1], np.array([[1, 2], [np.nan, np.nan]], np.float32))
    assert arrays[1][:].tolist() == [[[1.5]]] * 2
    assert (scales[1], translations[1]) == ([1, 60, 60], [0, -60, 30])


def test_holes_stay_holes_when_a_level_is_read_again(command):
    values = np.array([[4, -9999], [-9999, 8]], np.int16)
    zarr.create_array("in.zarr", data=values, attributes={"_FillValue": -9999})
    command.succeeds("pyramid in.zarr out.ome.zarr --levels 1")
    command.succeeds("run out.ome.zarr out.npy --op avg --kernel 2")
    assert np.load("out.npy").tolist() == read()[1][1][:].tolist() == [[6]]


@pytest.mark.parametrize("level", ["s0", "scale0/image"])
def test_zeros_in_an_image_are_not_holes(command, level):
    group = zarr.create_group("in.zarr", zarr_format=2)
    group.attrs["multiscales"] = [{"axes": ["y", "x"], "datasets": [{"path": level}]}]
    names = {"_ARRAY_DIMENSIONS": ["y", "x"]}
    group.create_array(level, data=np.array([[0, 8], [0, 0]]), fill_value=0, attributes=names)
    for source in ("in.zarr", f"in.zarr/{level}"):
        command.succeeds(f"pyramid {source} out.ome.zarr --levels 1")
        assert read()[1][1][:].tolist() == [[2]]


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("in.npy out.npy", "end it with .ome.zarr"),
        ("in.npy theirs.zarr", "a Zarr group that ndpool did not write"),
        ("line.npy out.zarr", "an OME-Zarr image has 2 to 5 axes"),
        ("in.npy out.zarr --levels 0", "levels is 0"),
        ("in.npy out.zarr --factor 999999 --levels 60", "beyond 2^60"),
        ("in.npy out.zarr --factor 0", "factor is 0"),
        ("in.npy out.zarr --factor 2,2", "give one factor for each"),
        ("in.npy out.zarr --factor w=2", "no axis 'w'; choose from z, y, x"),
        ("in.npy out.zarr --dims y,x", "name each of its axes"),
        ("in.npy out.zarr --dims t,c,x", "two or three of space"),
        ("in.npy out.zarr --op mode --levels 6 --memory 1M", "raise --memory, or lower --levels"),
        ("in.npy out.zarr --op lp", "does not take uint16"),
        ("in.npy out.zarr --kernel 2", "unrecognized arguments"),
    ],
)
def test_bad_lines(command, line, text):
    np.save("in.npy", VOLUME)
    np.save("line.npy", VOLUME[0, 0])
    zarr.create_group("theirs.zarr")
    command.fails(f"pyramid {line}", text)


@pytest.fixture
def overwrite(command):
    """A line that would replace an earlier pyramid, and must then leave all as it was."""
    np.save("in.npy", VOLUME)
    command.succeeds("pyramid in.npy out.ome.zarr --op max --levels 1")
    before = (sorted(Path().iterdir()), folder_contents())
    yield "pyramid in.npy out.ome.zarr --memory 2M"
    assert (sorted(Path().iterdir()), folder_contents()) == before


@pytest.mark.slow
def test_a_full_disk_keeps_the_old_pyramid(overwrite):
    finished = run_python(
        *f"-B -m ndpool {overwrite}".split(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    assert finished.stderr == "ndpool pyramid: cannot write out.ome.zarr: File too large\n"


def test_a_signal_keeps_the_old_pyramid(command, overwrite, monkeypatch):
    read_operands = pyramid_writer.read_operands

    def interrupted(arrays, region):
        if region[1].start > 0:
            signal.raise_signal(signal.SIGTERM)
        return read_operands(arrays, region)

    monkeypatch.setattr(pyramid_writer, "read_operands", interrupted)
    assert command.status(overwrite) == 128 + signal.SIGTERM
