"""`ndpool run` on rasters. rasterio writes each input, and reads each result back."""

import resource
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.rpc import RPC
from rasterio.transform import Affine, RPCTransformer

import ndpool
from helpers import assert_same, run_python

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

GRID = Affine(30, 0, 500_000, 0, -30, 4_000_000)
PLACED = {"crs": "EPSG:32633", "transform": GRID}
HOLED = np.array([[100, -9999, -9999, -9999], [-9999, -9999, -9999, -9999]], np.int16)


def save(bands, name="in.tif", mask=None, attributes=(), placed=PLACED, **options):
    bands = np.asarray(bands)
    bands = bands[None] if bands.ndim == 2 else bands
    count, height, width = bands.shape
    size = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(name, "w", driver="GTiff", **size, **placed, **options) as file:
        for attribute, value in dict(attributes).items():
            setattr(file, attribute, value)
        file.write(bands)
        if mask is not None:
            file.write_mask(np.asarray(mask, bool))


@pytest.fixture
def pooled(command):
    """Runs the command, and opens its result."""
    opened = []

    def run(options):
        command.succeeds(f"run in.tif out.tif {options}")
        opened.append(rasterio.open("out.tif"))
        return opened[-1]

    yield run
    for file in opened:
        file.close()


def cells(file):
    return file.read(masked=True).tolist()


def test_nodata_is_skipped_and_the_georeference_scaled(pooled):
    save(HOLED, nodata=-9999, attributes={"descriptions": ["height"], "units": ["m"]})
    result = pooled("--op avg --kernel 2")
    assert cells(result) == [[[100, None]]]
    assert (result.nodata, result.dtypes, result.crs) == (-9999, ("int16",), "EPSG:32633")
    assert result.transform == Affine(60, 0, 500_000, 0, -60, 4_000_000)
    assert (result.descriptions, result.units) == (("height",), ("m",))
    assert sorted(path.name for path in Path().iterdir()) == ["in.tif", "out.tif"]


@pytest.mark.parametrize(
    "layout", [{}, {"tiled": True, "compress": "lzw"}, {"interleave": "band", "bigtiff": "yes"}]
)
def test_tiles_agree_with_gdal(pooled, rng, layout):
    bands = rng.random((2, 600, 1100), np.float32)
    bands[rng.random(bands.shape) < 0.6] = -1
    save(bands, nodata=-1, **layout)
    with rasterio.open("in.tif") as file:
        expected = file.read(out_shape=(2, 300, 550), resampling=Resampling.average)
    np.testing.assert_allclose(pooled("--op avg --kernel 2 --memory 8M").read(), expected, 1e-6)


@pytest.mark.parametrize(
    ("options", "first_centre", "step"),
    [
        ("--kernel 3 --stride 1 --padding same", (0.5, 0.5), (1, 1)),
        ("--kernel 3 --stride 2 --padding 1", (0.5, 0.5), (2, 2)),
        ("--kernel y=2,x=5 --ceil-mode", (2.5, 1), (5, 2)),
        ("--kernel 2 --dilation 3 --stride 1", (2, 2), (1, 1)),
        ("--output-size 5x3", (2, 0.8), (4, 1.6)),
        ("--global", (6, 4), (12, 8)),
    ],
)
def test_a_pixel_lies_at_the_centre_of_its_window(pooled, options, first_centre, step):
    turned = GRID * Affine.rotation(20)
    save(np.zeros((8, 12), np.uint8), placed={"crs": "EPSG:32633", "transform": turned})
    on_input = ~turned * pooled(options).transform
    np.testing.assert_allclose(on_input * (0.5, 0.5), first_centre, atol=1e-6)
    np.testing.assert_allclose((on_input.a, on_input.e), step)


def test_control_points_and_rational_coefficients_follow(pooled):
    points = [GroundControlPoint(row, col, col, -row) for row, col in ((0, 0), (8, 0), (4, 8))]
    zeros = [0.0] * 17
    terms = {f"{name}_den_coeff": [1, 0, 0, *zeros] for name in ("line", "samp")}
    terms |= {"line_num_coeff": [0, 0, -1, *zeros], "samp_num_coeff": [0, 1, 0, *zeros]}
    for name, offset in {"height": 0, "lat": 40, "long": 10, "line": 4, "samp": 4}.items():
        terms |= {f"{name}_off": offset, f"{name}_scale": 4}
    placed = {"crs": "EPSG:4326", "gcps": points, "rpcs": RPC(**terms)}
    save(np.zeros((8, 8), np.uint8), placed=placed)
    result = pooled("--kernel 4")
    assert [(each.row, each.col, each.x) for each in result.gcps[0]][2] == (1, 2, 8)
    assert result.gcps[1] == "EPSG:4326"
    with RPCTransformer(RPC(**terms)) as before, RPCTransformer(result.rpcs) as after:
        np.testing.assert_allclose(after.xy(1, 1, offset="ul"), before.xy(4, 4, offset="ul"))


@pytest.mark.parametrize("is_internal", [True, False])
@pytest.mark.parametrize("placed", [PLACED, {}])
def test_a_mask_band_is_skipped_and_written(pooled, is_internal, placed):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_internal):
        bands = np.array([[[0, 200, 9, 9, 8, 2]]] * 2, np.uint8)
        save(bands, mask=[[1, 0, 0, 0, 1, 1]], placed=placed)
    result = pooled("--op avg --kernel 1,2")
    assert cells(result) == [[[0, None, 5]]] * 2
    assert (result.nodata, result.mask_flag_enums[0]) == (None, [MaskFlags.per_dataset])


def test_a_mask_joins_where_in_every_tile(pooled, rng):
    bands, mask = rng.integers(0, 99, (3, 40, 50), np.uint8), rng.random((40, 50)) < 0.5
    where = rng.random((40, 50)) < 0.5
    save(bands, mask=mask)
    save(where.astype(np.uint8), "where.tif")
    expected = ndpool.avg_pool(np.ma.array(bands, mask=[~mask] * 3), (2, 2), where=where)
    assert cells(pooled("--op avg --kernel 2 --where where.tif --memory 12K")) == expected.tolist()


def test_transparent_pixels_are_skipped(pooled):
    pixels = np.array([[[10, 250, 7, 7]]] * 3 + [[[255, 0, 0, 0]]], np.uint8)
    save(pixels, photometric="rgb", alpha="yes")
    result = pooled("--op avg --kernel 1,2")
    assert cells(result) == [[[10, None]]] * 3 + [[[255, None]]]
    assert [each.name for each in result.colorinterp] == ["red", "green", "blue", "alpha"]


@pytest.mark.parametrize("count", [2, 3, 4, 13])
def test_any_number_of_bands_and_none_becomes_alpha(pooled, rng, count):
    bands = rng.integers(0, 3, (count, 4, 6), np.uint8)
    save(bands, photometric="minisblack", alpha="unspecified")
    result = pooled("--op min --kernel 2")
    assert cells(result) == ndpool.min_pool(bands, (2, 2)).tolist()
    assert not {ColorInterp.alpha, ColorInterp.red} & set(result.colorinterp)


def test_other_formats_get_height_width_and_bands(command):
    save(np.arange(40, dtype=np.int16).reshape(5, 2, 4))
    command.succeeds("run in.tif out.npy --kernel 2")
    assert np.load("out.npy").tolist() == [[[5, 13, 21, 29, 37], [7, 15, 23, 31, 39]]]


def test_samples_of_4_bits_are_pooled_as_stored(pooled):
    save(np.array([[1, 2], [0, 5]], np.uint8), nbits=4)
    assert cells(pooled("--kernel 2")) == [[[5]]]


def test_classes_keep_their_palette(pooled, command):
    save(np.array([[3, 3], [1, 2]], np.uint8), photometric="palette")
    with rasterio.open("in.tif", "r+") as file:
        file.write_colormap(1, {1: (0, 0, 0, 255), 2: (0, 0, 0, 255), 3: (0, 80, 200, 255)})
    result = pooled("--op mode --kernel 2")
    assert (cells(result), result.colormap(1)[3]) == ([[[3]]], (0, 80, 200, 255))
    assert cells(pooled("--op sum --kernel 2")) == [[[9]]]
    command.succeeds("run in.tif out.png --op mode --kernel 2")
    assert np.asarray(Image.open("out.png")).tolist() == [[[0, 80, 200]]]
    command.succeeds("run in.tif out.png --op avg --kernel 2")
    assert np.asarray(Image.open("out.png")).tolist() == [[[0, 40, 100]]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--op avg", [[[283]], [[-6]]]),
        ("--op max", [[[286]], [[0]]]),
        ("--op sum", [[[1132]], [[-24]]]),
        ("--op var", [[[5]], [[20]]]),
        ("--op avg --padding 0:0,0:2 --kernel 2,4", [[[141.5]], [[-3]]]),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_scale_and_offset_are_honoured(pooled, options, expected, sign):
    stored = sign * np.array([[[0, 4], [8, 12]]] * 2, np.int16)
    stored[1] *= -1
    save(stored, attributes={"scales": [sign * 0.5, sign], "offsets": [280, 0]})
    result = pooled(f"--kernel 2 {options}")
    values = result.read().T * result.scales + result.offsets
    assert values.T.tolist() == expected


def test_a_format_without_a_scale_gets_the_true_values(command):
    save(HOLED, nodata=-9999, attributes={"scales": [0.5], "offsets": [1]})
    command.succeeds("run in.tif out.npy --kernel 2")
    assert_same(np.load("out.npy"), np.array([[51, np.nan]]))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--op sum", [255, None]),
        ("--op sum --min-count 0", [255, 0]),
        ("--op var", [22.5**2, None]),
        ("--op avg --dtype float32", [127.5, None]),
        ("--op blend --blend 0.2", [146, None]),
        ("--op lp --p 1", [255, None]),
        ("--op avg --missing 150", [105, None]),
        ("--op avg --fill-value 1", [128, None]),
    ],
)
def test_holes_stay_holes_and_results_do_not_become_them(pooled, options, expected):
    save(np.array([[105, 150, 255, 255]], np.uint8), nodata=255)
    assert cells(pooled(f"--kernel 1,2 {options}")) == [[expected]]


@pytest.mark.parametrize(
    ("dtype", "first", "nodata"),
    [("int16", 5, -32768), ("int16", -32768, 32767), ("float32", 5, np.nan)],
)
@pytest.mark.parametrize("options", ["avg", "avg --divisor-override 2", "median"])
def test_a_result_that_equals_nodata_gets_another(pooled, dtype, first, nodata, options):
    save(np.array([[first, first, 0, 0, -1, 1]], dtype), nodata=0)
    result = pooled(f"--kernel 1,2 --op {options}")
    assert cells(result) == [[[first, None, 0]]]
    np.testing.assert_equal(result.nodata, nodata)


@pytest.mark.parametrize(
    ("last", "options", "expected"),
    [(8, "", [2, 4]), (8, "--exclude-pad", [4, 8]), (9, "", [4, None])],
)
def test_padding_counts_unless_a_cell_is_missing(pooled, last, options, expected):
    save(np.array([[4, last]], np.uint8), nodata=9)
    assert cells(pooled(f"--op avg --kernel 1,2 --padding 0,1 {options}")) == [[expected]]


def test_a_format_without_nodata_takes_any_result(command):
    save(np.array([[-1, 1, 0, 4]], np.int16), nodata=0)
    command.succeeds("run in.tif out.npy --op avg --kernel 1,2")
    assert np.load("out.npy").tolist() == [[0, 4]]


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("holes", [{"nodata": 9}, {"mask": [[1, 1, 0, 1, 1, 1]]}])
@pytest.mark.parametrize(("options", "first"), [("avg", 3), ("blend --blend 0.5", 5)])
def test_a_fixed_divisor_gives_a_hole_for_a_window_with_one(pooled, dtype, holes, options, first):
    save(np.array([[5, 7, 9, 1, 0, 0]], dtype), **holes)
    result = pooled(f"--kernel 1,2 --divisor-override 4 --op {options}")
    assert (cells(result), result.dtypes) == ([[[first, None, 0]]], (dtype,))


def test_a_crs_that_a_geotiff_cannot_hold_lies_beside_it(pooled):
    rotated_pole = "+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +lon_0=18 +datum=WGS84"
    save(HOLED, placed={"crs": rotated_pole, "transform": GRID})
    with rasterio.open("in.tif") as file:
        assert file.crs
        assert pooled("--kernel 2").crs == file.crs


@pytest.mark.parametrize("options", ["--missing 9", "--where where.npy"])
def test_holes_that_the_options_make_are_declared(pooled, options):
    save(np.array([[0, 9, 9, 9]], np.uint8))
    np.save("where.npy", np.array([True, False, False, False]))
    assert cells(pooled(f"--kernel 1,2 {options}")) == [[[0, None]]]


@pytest.mark.parametrize("text", ["-3.40282e+38", "-3.4028234663852886e+38"])
def test_the_lowest_float_as_nodata_however_it_is_printed(pooled, text):
    lowest = np.finfo(np.float32).min
    heights = np.array([[1, 3, lowest, lowest], [lowest] * 4], np.float32)
    tifffile.imwrite("in.tif", heights, extratags=[(42113, "s", 0, text)])
    assert cells(pooled("--op avg --kernel 2")) == [[[2, None]]]
    assert tifffile.imread("out.tif").shape == (1, 2)


def test_a_nodata_that_gdal_cannot_write_becomes_a_mask(pooled):
    save(HOLED, nodata=-9999)
    assert cells(pooled(f"--op sum --kernel 2 --fill-value {-(2**63)}")) == [[[100, None]]]


def test_indices_are_a_raster_without_nodata(pooled):
    save(HOLED, nodata=-9999)
    pooled("--kernel 2 --indices winners.tif")
    with rasterio.open("winners.tif") as file:
        assert (cells(file), file.transform.a) == ([[[0, -1]]], 60)


def test_files_beside_a_tiff(pooled):
    tifffile.imwrite("in.tif", np.ones((2, 2), np.uint8))
    Path("in.tfw").write_text("10\r\n0\r\n0\r\n-10\r\n105\r\n195\r\n")
    stale = "<PAMDataset><GeoTransform>0, 1, 0, 0, 0, -7</GeoTransform></PAMDataset>"
    Path("out.tif.aux.xml").write_text(stale)
    assert pooled("--kernel 2").transform == Affine(20, 0, 100, 0, -20, 200)


def test_a_picture_with_only_statistics_beside_it_stays_a_picture(command):
    Image.fromarray(np.array([[0, 1]], bool)).save("in.tif")
    Path("in.tif.aux.xml").write_text("<PAMDataset></PAMDataset>")
    command.succeeds("run in.tif out.npy --kernel 1")
    assert np.load("out.npy").tolist() == [[0, 255]]


def test_out_may_be_in_and_keeps_its_permissions(command):
    save(HOLED, nodata=-9999)
    Path("in.tif").chmod(0o640)
    command.succeeds("run in.tif in.tif --kernel 2")
    assert Path("in.tif").stat().st_mode & 0o777 == 0o640
    with rasterio.open("in.tif") as file:
        assert cells(file) == [[[100, None]]]


def test_refusals(command, monkeypatch, rng):
    save(np.array([[-1, 1, -32768, -32768, 32767, 32767]], np.int16), nodata=0)
    run = "run in.tif out.tif --op avg --kernel 1,2"
    command.fails(run, "add --dtype float32, or choose a --fill-value")
    save(
        np.ones((1, 6), np.uint8), "east.tif", placed={"transform": GRID * Affine.translation(9, 0)}
    )
    command.fails(f"{run} --where east.tif", "put them on one grid")
    save(rng.random((64, 64)), compress="deflate")
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:9000])
    command.fails(run, "damaged")
    monkeypatch.setitem(sys.modules, "rasterio", None)
    command.fails(run, "pip install 'ndpool[geotiff]'")


@pytest.mark.slow
@pytest.mark.parametrize("room", [100, 20_000])
def test_a_full_disk_keeps_the_old_output(command, rng, room):
    save(rng.random((100, 100)))
    Path("out.tif").write_text("an earlier result")
    finished = run_python(
        *["-B", "-m", "ndpool", "run", "in.tif", "out.tif", "--kernel", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert finished.returncode == 1
    assert finished.stderr.startswith("ndpool run: cannot write out.tif")
    assert finished.stderr.endswith("is the disk full?\n")
    assert sorted(path.name for path in Path().iterdir()) == ["in.tif", "out.tif"]
    assert Path("out.tif").read_text() == "an earlier result"


def test_a_result_beyond_the_largest_integer_saturates(pooled):
    largest = np.iinfo(np.int64).max
    save(np.array([[largest, largest, 5, -1]], np.int64), nodata=-1)
    ((saturated, hole),) = cells(pooled("--op avg --kernel 1,2 --divisor-override 1"))[0]
    # The sum passes through float64, whose last value below 2^63 this is.
    assert (saturated, hole) == (largest - 1023, None)
