"""Area pooling against OpenCV and GDAL, and through the ways in that every op has."""

import cv2
import dask.array as da
import numpy as np
import pytest
import rasterio
import xarray as xr
from rasterio.enums import Resampling

import ndpool
from helpers import assert_close, assert_same
from ndpool import Spec, area_pool
from ndpool.__main__ import main


def random_sizes(rng):
    shape = rng.integers(1, 90, 2)
    return tuple(shape.tolist()), tuple(rng.integers(1, shape + 1).tolist())


@pytest.mark.parametrize(
    ("cells", "size", "expected"), [([0, 6, 0, 12, 3], 2, [2.4, 6]), ([0, 9, 0], 2, [3, 3])]
)
def test_a_shared_cell_counts_by_its_part_in_each_window(cells, size, expected):
    assert_close(area_pool(np.array(cells, "float32"), (size,)), expected)


def test_enlarging_repeats_cells_and_blends_at_their_borders():
    assert area_pool(np.array([0.0, 6.0]), (3,)).tolist() == [0, 3, 6]


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8", "uint16"])
def test_shrinking_equals_opencv(dtype):
    rng = np.random.default_rng(0)
    for _ in range(40):
        shape, size = random_sizes(rng)
        x = (rng.random((*shape, 3)) * 255).astype(dtype)
        expected = cv2.resize(x, size[::-1], interpolation=cv2.INTER_AREA)
        exact = area_pool(x, size, axes=(0, 1), dtype="float64")
        result = area_pool(x, size, axes=(0, 1))
        # OpenCV holds its weights in float32, so it may round a tie either way.
        np.testing.assert_allclose(exact, expected, atol=0.501 if x.dtype.kind == "u" else 1e-3)
        np.testing.assert_allclose(result, np.rint(exact) if x.dtype.kind == "u" else exact, 1e-5)


def write_raster(path, x, nodata):
    profile = {"width": x.shape[1], "height": x.shape[0], "count": 1, "dtype": x.dtype}
    transform = rasterio.Affine(10, 0, 500, 0, -10, 900)
    with rasterio.open(path, "w", "GTiff", **profile, nodata=nodata, transform=transform) as raster:
        raster.write(x, 1)


def test_with_missing_values_it_equals_gdals_average(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(20):
        shape, size = random_sizes(rng)
        x = np.where(rng.random(shape) < 0.6, -9999, rng.random(shape) * 100).astype("float32")
        write_raster(tmp_path / "in.tif", x, -9999)
        with rasterio.open(tmp_path / "in.tif") as raster:
            expected = raster.read(1, out_shape=size, resampling=Resampling.average)
        np.testing.assert_allclose(area_pool(x, size, missing=-9999), expected, rtol=1e-5)


def test_dask_streams_and_masked_arrays_take_it():
    x = np.random.default_rng(0).random((41, 29))
    spec = Spec("area", output_size=(17, 8))
    expected = ndpool.pool(x, spec)
    assert_close(ndpool.pool(da.from_array(x, chunks=(2, 7)), spec).compute(), expected)
    stream = ndpool.Stream(spec, 0, length=41)
    parts = [*(stream.push(chunk) for chunk in np.array_split(x, 9)), stream.flush()]
    assert_close(np.concatenate(parts), expected)
    assert area_pool(np.ma.masked_less([1.0, 2, 3, 7, 4], 4), (3,)).tolist() == [None, 7, 5.2]


def test_the_command_keeps_a_rasters_extent_and_holes(tmp_path):
    x = np.arange(35, dtype="int16").reshape(5, 7)
    x[:3, :3] = -1
    write_raster(tmp_path / "in.tif", x, -1)
    paths = [str(tmp_path / name) for name in ("in.tif", "out.tif")]
    assert main(["run", *paths, "--op", "area", "--output-size", "2,3"]) == 0
    with rasterio.open(paths[0]) as before, rasterio.open(paths[1]) as after:
        assert after.bounds == pytest.approx(before.bounds)
        assert after.nodata == -1
        assert_same(after.read(1), area_pool(x, (2, 3), missing=-1))


@pytest.mark.parametrize("direction", [1, -1])
def test_the_command_cuts_coordinates_and_bounds_evenly(tmp_path, direction):
    lat = np.arange(5.0)[::direction] + 0.5
    xr.Dataset(
        {
            "sst": ("lat", [0.0, 6, 0, 12, 3]),
            "lat_bnds": (("lat", "nv"), lat[:, None] + [-0.5, 0.5]),
        },
        {"lat": ("lat", lat, {"bounds": "lat_bnds"})},
    ).to_netcdf(tmp_path / "in.nc")
    paths = [str(tmp_path / name) for name in ("in.nc", "out.nc")]
    assert main(["run", *paths, "--op", "area", "--output-size", "lat=2"]) == 0
    result = xr.load_dataset(paths[1])
    assert_close(result.sst.values, [2.4, 6])
    assert result.lat.values.tolist() == [1.25, 3.75][::direction]
    assert result.lat_bnds.values.tolist() == [[0, 2.5], [2.5, 5]][::direction]


def test_a_kernel_is_refused():
    with pytest.raises(ValueError, match="kernel is given, but area pooling cuts each axis"):
        Spec("area", 2)
