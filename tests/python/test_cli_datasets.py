"""`ndpool run` on NetCDF and Zarr datasets. xarray reads each result back."""

import resource
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr

from helpers import assert_same, run_python

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:The data type")

NAN = np.nan
FORMATS = {
    "netcdf4": ("in.nc", {}),
    "classic": ("in.nc", {"format": "NETCDF3_CLASSIC"}),
    "zarr2": ("in.zarr", {"zarr_format": 2}),
    "zarr3": ("in.zarr", {"zarr_format": 3}),
}


def save(dataset, kind="netcdf4", **options):
    name, own = FORMATS[kind]
    (dataset.to_netcdf if name.endswith(".nc") else dataset.to_zarr)(name, **own, **options)
    return name


def load(name):
    dataset = xr.load_dataset(name, engine="netcdf4" if name.endswith(".nc") else "zarr")
    dataset.attrs.pop("ndpool_arrays", None)
    return dataset


def climate():
    rng = np.random.default_rng(0)
    sst = rng.random((3, 8, 12)) + 280
    sst[:, rng.random((8, 12)) < 0.5] = NAN
    sst[:, :4, :4] = NAN
    variables = {
        "sst": (("time", "lat", "lon"), sst, {"units": "K", "long_name": "Sea surface, \u00b0"}),
        "zonal": (("lat", "time"), rng.random((8, 3))),
        "co2": ("time", [410.0, 411, 412]),
        "crs": ((), 0, {"grid_mapping_name": "latitude_longitude"}),
    }
    coordinates = {
        "time": xr.date_range("2020-01-01", periods=3),
        "lat": ("lat", np.linspace(35, -35, 8), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(12, dtype=np.int32) * 5, {"units": "degrees_east"}),
        "depth": (("lat", "lon"), rng.random((8, 12))),
    }
    return xr.Dataset(variables, coordinates, {"title": "Made up"})


def write_raw(values, dtype, **attributes):
    """One variable with exactly these stored values and attributes."""
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("x", len(values))
        variable = file.createVariable("v", dtype, "x", fill_value=attributes.pop("fill", None))
        variable.set_auto_maskandscale(False)
        variable.setncatts(attributes)
        variable[:] = np.array(values, dtype)


@pytest.mark.parametrize("out", ["out.nc", "out.zarr"])
@pytest.mark.parametrize("kind", FORMATS)
def test_a_dataset_is_coarsened_as_xarray_does_it(command, kind, out):
    name = save(climate(), kind, encoding={"sst": {"_FillValue": -999.0}})
    printed = command.succeeds(f"run {name} {out} --op avg --kernel lon=4,lat=2 --memory 16K")
    assert "sst float64 (3, 8, 12) -> float64 (3, 4, 3)" in printed
    expected, result = climate().coarsen(lat=2, lon=4).mean(), load(out)
    xr.testing.assert_allclose(result, expected)
    assert result.attrs == expected.attrs
    assert all(result[each].attrs == expected[each].attrs for each in expected.variables)
    assert result.sst.encoding["_FillValue"] == -999


@pytest.mark.parametrize(
    ("options", "reduce"),
    [
        ("--op max --kernel time=2 --ceil-mode", lambda a: a.coarsen(time=2, boundary="pad").max()),
        ("--op std --kernel 'lat = 4, lon = 4'", lambda a: a.coarsen(lat=4, lon=4).std()),
        ("--op median --kernel 4,3 --axes lat,lon", lambda a: a.coarsen(lat=4, lon=3).median()),
        ("--op avg --global --axes lon", lambda a: a.coarsen(lon=12).mean()),
        (
            "--op avg --kernel lon=3 --stride lon=1 --padding causal --min-count 2",
            lambda a: a.rolling(lon=3, min_periods=2).mean(),
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_windows_by_name(command, options, reduce):
    command.succeeds(f"run {save(climate())} out.nc {options}")
    xr.testing.assert_allclose(load("out.nc").sst, reduce(climate().sst))


@pytest.mark.parametrize("kind", FORMATS)
def test_packing_is_honoured(command, kind):
    values = np.array([[280, 282, NAN, NAN], [284, 286, NAN, NAN]])
    packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 273.15, "_FillValue": -32768}
    name = save(
        xr.Dataset({"t": (("y", "x"), values, {"units": "K"})}), kind, encoding={"t": packing}
    )
    command.succeeds(f"run {name} out.nc --op avg --kernel y=2,x=2")
    np.testing.assert_allclose(load("out.nc").t, [[283, NAN]])
    command.succeeds(f"run {name} out.zarr --op var --kernel y=2,x=2")
    np.testing.assert_allclose(load("out.zarr").t, [[5, NAN]])
    assert load("out.zarr").t.units == "(K)^2"

    # One array alone is treated alike, and stays one array.
    member = "in.nc:/t" if name == "in.nc" else "in.zarr/t"
    group = zarr.create_group("group", zarr_format=2 if kind == "zarr2" else 3)
    command.succeeds(f"run {member} group/t.zarr --op sum --kernel y=2,x=2")
    assert isinstance(group["t.zarr"], zarr.Array)
    alone = xr.open_zarr("group", consolidated=False)["t.zarr"]
    np.testing.assert_allclose(alone, [[1132, NAN]])
    assert alone.units == "K"
    command.succeeds(f"run {name} out.npy --op avg --kernel 2,2")
    np.testing.assert_allclose(np.load("out.npy"), [[283, NAN]])


@pytest.mark.parametrize(
    ("values", "dtype", "attributes", "expected"),
    [
        ([4, -1, -2, -1], "i2", {"missing_value": np.array([-1, -2], "i2")}, [4, NAN]),
        ([4, NAN, 1e20, -9], "f4", {"fill": -9, "missing_value": 1e20}, [4, NAN]),
        ([4, 101, -1, 200], "i2", {"valid_range": np.array([0, 100], "i2")}, [4, NAN]),
        ([4, -3, -1, -1], "f8", {"valid_min": 0.0}, [4, NAN]),
        ([40, 900, 900, 900], "i2", {"scale_factor": 0.1, "valid_max": 50.0}, [4, NAN]),
        ([40, 900, 900, 900], "i2", {"scale_factor": 0.1, "valid_max": np.int16(50)}, [4, NAN]),
        ([-56, 100, -1, -1], "i1", {"_Unsigned": "true", "fill": -1}, [150, NAN]),
        ([4, *[netCDF4.default_fillvals["f4"]] * 3], "f4", {}, [4, NAN]),
        ([8, *[netCDF4.default_fillvals["i2"]] * 3], "i2", {"scale_factor": 0.5}, [4, NAN]),
        ([4, *[netCDF4.default_fillvals["i4"]] * 3], "i4", {}, [4, NAN]),
        ([4, -99, -99, -99], "f4", {"missing_value": "-99.f"}, [4, NAN]),
        ([2**60 + 1, 7, 7, 7], "i8", {"fill": 7}, [2.0**60, NAN]),
    ],
)
def test_every_way_to_mark_a_cell_as_missing(command, values, dtype, attributes, expected):
    write_raw(values, dtype, **attributes)
    command.succeeds("run in.nc out.nc --op avg --kernel x=2")
    np.testing.assert_allclose(load("out.nc").v, expected)
    with netCDF4.Dataset("out.nc") as file:
        assert file["v"][:].mask.tolist() == [False, True]


def test_integers_without_holes_declare_none_and_time_stays_unlimited(command):
    save(xr.Dataset({"v": ("time", np.array([1, 3], "i2"))}), unlimited_dims=["time"])
    command.succeeds("run in.nc out.nc --op avg --kernel time=2")
    assert_same(load("out.nc").v.values, np.array([2], "i2"))
    assert load("out.nc").encoding["unlimited_dims"] == {"time"}


def test_the_default_fill_value_of_zarr_is_not_a_hole(command):
    group = zarr.create_group("in.zarr", zarr_format=2)
    for name, values in {"v": [0.0, 4, 0, 0], "x": [0.0, 1, 2, 3]}.items():
        group.create_array(name, data=np.array(values), attributes={"_ARRAY_DIMENSIONS": ["x"]})
    command.succeeds("run in.zarr out.zarr --op avg --kernel x=2")
    assert (load("out.zarr").v.values.tolist(), load("out.zarr").x[0]) == ([2, 0], 0.5)
    command.succeeds("run in.zarr/v half.zarr --op avg --kernel 2")
    command.succeeds("run half.zarr out.npy --op avg --kernel 2")
    assert np.load("out.npy").tolist() == [1]


def test_a_fill_value_of_0_that_was_chosen_is_a_hole(command):
    dataset = xr.Dataset({"v": ("x", [NAN, 4, NAN, NAN])}, {"x": [0, 1, 2, 3]})
    save(dataset, "zarr2", encoding={"v": {"_FillValue": 0.0}})
    command.succeeds("run in.zarr out.zarr --op avg --kernel x=2")
    np.testing.assert_array_equal(load("out.zarr").v, [4, NAN])
    command.succeeds("run in.zarr/v half.zarr --op avg --kernel 2")
    command.succeeds("run half.zarr out.npy --op avg --kernel 2")
    assert np.load("out.npy").tolist() == [4]


@pytest.mark.parametrize(
    ("attributes", "names"),
    [
        ({"scale_factor": 2, "valid_range": "0-255"}, None),
        ({"scale_factor": [2, 2], "add_offset": None}, ["y", "x"]),
    ],
)
def test_attributes_of_other_conventions_are_passed_over(command, attributes, names):
    zarr.create_array("in.zarr", data=np.ones((2, 2)), dimension_names=names, attributes=attributes)
    command.succeeds("run in.zarr out.npy --kernel 2,2")
    assert np.load("out.npy").tolist() == [[1]]


def test_one_variable_does_not_replace_its_dataset(command):
    command.succeeds(f"run {save(climate())} own.zarr --kernel lat=2")
    command.fails("run in.nc:/sst in.nc --kernel lat=2", "the rest would be lost")
    command.fails("pyramid own.zarr/sst own.zarr", "the rest would be lost")


def test_missing_is_a_stored_value_and_adds_to_those_declared(command):
    write_raw([10, -5, -1, -5], "i2", fill=-1, scale_factor=0.5)
    command.succeeds("run in.nc out.nc --op avg --kernel x=2 --missing -5")
    np.testing.assert_allclose(load("out.nc").v, [5, NAN])


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
def test_a_result_that_equals_the_fill_value_gets_another(command, output):
    values = {"a": ("x", [-1, 1, NAN, NAN]), "b": ("x", [2, 4, NAN, NAN])}
    encoding = {name: {"dtype": "int16", "_FillValue": 0} for name in values}
    name = save(xr.Dataset(values), encoding=encoding)
    command.succeeds(f"run {name} {output} --op avg --kernel x=2")
    result = load(output)
    np.testing.assert_array_equal(result.to_array().sortby("variable"), [[0, NAN], [3, NAN]])
    assert [result[name].encoding["_FillValue"] for name in values] == [-32768, 0]


def test_a_fixed_divisor_passes_nan_on(command):
    name = save(xr.Dataset({"v": ("x", [1, 3, NAN, 1])}), "zarr3")
    command.succeeds(f"run {name}/v out.npy --op avg --kernel 2 --divisor-override 4")
    assert_same(np.load("out.npy"), np.array([1, NAN]))


def test_variables_that_describe_the_others(command):
    flags = {"flag_values": [1, 5], "flag_meanings": "sea land"}
    dataset = xr.Dataset(
        {
            "v": ("lat", [1.0, 2, 3, 6], {"cell_measures": "area: area"}),
            "area": ("lat", [1.0, 1, 2, 2]),
            "kind": ("lat", np.array([1, 5, 5, 5], "i1"), flags),
            "is_wet": ("lat", [True, False, True, True]),
            "station": ("lat", list("abcd")),
            "lat_bnds": (("lat", "nv"), [[4, 3], [3, 2], [2, 1], [1, 0]]),
        },
        {"lat": ("lat", [3.5, 2.5, 1.5, 0.5], {"bounds": "lat_bnds"})},
    )
    printed = command.succeeds(f"run {save(dataset)} out.nc --op avg --kernel lat=2")
    assert "station is left out" in printed
    assert {name: each.values.tolist() for name, each in load("out.nc").variables.items()} == {
        "v": [1.5, 4.5],
        "area": [2, 4],
        "kind": [1, 5],
        "is_wet": [0.5, 1],
        "lat_bnds": [[4, 2], [2, 0]],
        "lat": [3, 1],
    }
    command.succeeds("run in.nc:/is_wet one.nc --op min --kernel lat=2")
    assert set(load("one.nc").variables) == {"is_wet", "lat", "lat_bnds"}
    assert_same(load("one.nc").is_wet.values, np.array([False, True]))


@pytest.mark.parametrize(
    ("degrees", "expected"), [([171, 175, 179, -177], [173, -179]), ([359, 3, 7, 11], [1, 9])]
)
def test_longitudes_across_the_seam(command, degrees, expected):
    dataset = xr.Dataset(
        {"v": ("x", np.ones(4))}, {"lon": ("x", degrees, {"units": "degrees_east"})}
    )
    command.succeeds(f"run {save(dataset)} out.nc --kernel x=2")
    assert load("out.nc").lon.values.tolist() == expected


def test_padding_that_wraps_is_part_of_the_grid(command):
    lon = ("lon", [0, 90, 180, 270], {"valid_range": [-180, 180]})
    name = save(xr.Dataset({"v": ("lon", [3.0, 0, 0, 6])}, {"lon": lon}))
    window = "--kernel lon=3 --stride 2 --padding lon=1 --pad-mode lon=wrap"
    command.succeeds(f"run {name} out.nc --op avg {window}")
    assert load("out.nc").v.to_series().to_dict() == {0: 3, 180: 2}
    command.succeeds(f"run {name} out.nc --kernel lon=2")
    assert load("out.nc").lon.values.tolist() == [45, 225]


def test_a_calendar_and_an_unlimited_dimension_are_kept(command):
    days = xr.date_range("2000-02-29", periods=4, calendar="360_day", use_cftime=True)
    dataset = xr.Dataset({"v": ("time", np.arange(4.0))}, {"time": days})
    command.succeeds(f"run {save(dataset, unlimited_dims=['time'])} in.nc --kernel time=2")
    result = load("in.nc")
    assert [str(each) for each in result.time.values] == [
        "2000-02-29 12:00:00",
        "2000-03-01 12:00:00",
    ]
    assert (result.v.values.tolist(), result.encoding["unlimited_dims"]) == ([1, 3], {"time"})


def test_masks_are_aligned_by_name(command):
    dataset = climate()[["sst"]]
    weights, sea = np.cos(np.deg2rad(dataset.lat)), (dataset.depth > 0.3).astype("i1").T
    xr.Dataset({"area": weights, "sea": sea}).to_netcdf("masks.nc")
    run = f"run {save(dataset)} out.nc --op avg --global --axes lat,lon"
    command.succeeds(f"{run} --weights masks.nc:/area --where masks.nc:/sea")
    expected = dataset.sst.where(sea).weighted(weights).mean(("lat", "lon"))
    np.testing.assert_allclose(load("out.nc").sst[:, 0, 0], expected)
    weights[::-1].to_dataset(name="area").to_netcdf("flipped.nc")
    command.fails(f"{run} --weights flipped.nc", "--weights has lat from -35")


def test_a_group_is_replaced_only_if_ndpool_wrote_it(command):
    run = f"run {save(climate(), 'zarr3')} out.zarr --kernel lat=2"
    command.succeeds(run)
    command.succeeds(run)
    command.succeeds("run out.zarr out.zarr --kernel lat=2")
    assert load("out.zarr").sizes["lat"] == 2
    command.fails("run in.zarr in.zarr --kernel lat=2", "a Zarr group that ndpool did not write")
    command.fails("run in.zarr/sst out.zarr --kernel lat=2", "not a Zarr array")
    zarr.open_group("out.zarr", use_consolidated=False).create_array("mine", data=np.ones(2))
    command.fails(run, "it holds mine, which ndpool did not write")


def test_the_codes_of_an_enum_are_not_averaged(command):
    write_raw([1, 2, 3, 4], "f4")
    with netCDF4.Dataset("in.nc", "a") as file:
        cover = file.createEnumType("u1", "cover", {"none": 0, "ice": 1, "rock": 4})
        file.createVariable("kind", cover, "x", fill_value=0)[:] = [4, 1, 4, 4]
    assert "by mode" in command.succeeds("run in.nc out.nc --op avg --kernel x=4")
    assert load("out.nc").kind.values.tolist() == [4]


def test_what_netcdf_cannot_hold_as_it_is(command):
    attributes = {"steps": [{"name": "regrid"}], "is_final": True, "names": ["a", "b"]}
    variables = {
        "v": ("x", np.ones(4, np.float16), attributes),
        "none": (("t", "x"), np.ones((0, 4))),
    }
    command.succeeds(f"run {save(xr.Dataset(variables), 'zarr3')} out.nc --kernel x=2")
    result = load("out.nc")
    assert result.v.attrs == attributes | {"steps": '[{"name": "regrid"}]', "is_final": "true"}
    assert (result.v.values.tolist(), result.none.shape) == ([1, 1], (0, 2))


def test_groups_in_netcdf(command):
    save(climate(), group="ocean")
    command.fails("run in.nc out.nc --kernel lat=2", "as in in.nc:/ocean")
    command.succeeds("run in.nc:/ocean out.nc --kernel lat=2")
    command.succeeds("run in.nc:/ocean/sst out.npy --kernel lat=2")
    assert_same(np.load("out.npy"), load("out.nc").sst.values)


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("in.nc out.nc --kernel 2", "with the dimensions time, lat, lon; name those to pool"),
        ("in.nc out.nc --kernel latitude=2", "no axis 'latitude'; choose from time, lat, lon"),
        ("in.nc out.nc --kernel lat=2,lat=4", "does not give each name one value"),
        ("in.nc out.nc --kernel lat=two", "'two' is not a list of whole numbers"),
        ("in.nc out.nc --kernel lat=0", "kernel is (0)"),
        ("in.nc out.nc --kernel lat=9", "no window fits"),
        ("in.nc out.nc --kernel lat=2 --stride lon=1", "--stride names 'lon'"),
        ("in.nc out.nc --kernel lat=2 --stride 1,1", "--stride has 2 entries"),
        ("in.nc out.nc --kernel lat=2 --axes lat", "leave --axes out"),
        ("in.nc out.nc --kernel lat=2 --indices i.npy", "--indices is for one array"),
        ("in.nc out.nc --kernel lat=2 --op avg --weights in.nc:/depth", "in the variable zonal"),
        ("in.nc out.npy --kernel lat=2", "name one, as in in.nc:/sst"),
        ("in.nc:/sea out.npy --kernel lat=2", "no variable /sea; it holds sst"),
        ("in.npy out.nc --kernel 2", "not a NetCDF or Zarr dataset"),
        ("in.npy out.npy --kernel lat=2", "does not name its axes"),
    ],
)
def test_bad_lines(command, line, text):
    save(climate())
    np.save("in.npy", np.ones(4))
    command.fails(f"run {line}", text)


@pytest.mark.parametrize("kind", ["netcdf4", "classic"])
def test_a_truncated_file(command, kind):
    whole = Path(save(climate(), kind)).read_bytes()
    Path("cut.nc").write_bytes(whole[: len(whole) // 2])
    command.fails("run cut.nc out.nc --kernel lat=2", "truncated")


@pytest.mark.parametrize(
    ("kind", "module", "extra"),
    [
        ("netcdf4", "netCDF4", "netcdf"),
        ("classic", "xarray", "netcdf"),
        ("zarr3", "xarray", "xarray"),
    ],
)
def test_a_missing_extra_is_named(command, monkeypatch, kind, module, extra):
    name = save(climate(), kind)
    monkeypatch.setitem(sys.modules, module, None)
    command.fails(f"run {name} out.zarr --kernel lat=2", f"pip install 'ndpool[{extra}]'")


@pytest.mark.slow
@pytest.mark.parametrize("out", ["out.nc", "out.zarr"])
def test_a_full_disk_leaves_nothing_behind(command, rng, out):
    save(xr.Dataset({"v": (("y", "x"), rng.random((200, 200)))}))
    finished = run_python(
        *f"-B -m ndpool run in.nc {out} --kernel x=2".split(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
    )
    assert finished.returncode == 1
    assert finished.stderr.startswith(f"ndpool run: cannot write {out}")
    assert finished.stderr.count("\n") == 1
    assert list(Path().iterdir()) == [Path("in.nc")]
