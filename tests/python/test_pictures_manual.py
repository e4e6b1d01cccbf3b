"""Follows docs/files/examples.md, on files that hold what the page says they do."""

import re
from pathlib import Path

import h5py
import matplotlib
import numpy as np
import rasterio
import xarray as xr
from PIL import Image

PAGE = (Path(__file__).parents[2] / "docs/files/examples.md").read_text()


def make_inputs(rng):
    sst = np.where(rng.random((2, 16, 32)) < 0.3, np.nan, 280 + rng.random((2, 16, 32)))
    grid = {"lat": np.linspace(-75, 75, 16), "lon": np.arange(32) * 11.25}
    packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 273.15, "_FillValue": -999}
    dataset = xr.Dataset({"sst": (("time", "lat", "lon"), sst)}, grid)
    dataset.to_netcdf("sst.nc", encoding={"sst": packing})
    size = {"count": 1, "height": 32, "width": 32, "dtype": "int16", "nodata": 0}
    with rasterio.open("dem.tif", "w", transform=rasterio.Affine.scale(30, -30), **size) as file:
        file.write(rng.integers(0, 9, (1, 32, 32), np.int16))
    with h5py.File("cells.h5", "w") as file:
        file["labels"] = rng.integers(0, 50, (4, 4, 4)).repeat(8, 0).repeat(8, 1).repeat(8, 2)


def test_each_example_ends_in_a_picture(command, rng):
    matplotlib.use("agg")
    make_inputs(rng)
    examples = re.findall(r"```sh\nndpool (.*?)\n```\n\n```python\n(.*?)```", PAGE, re.DOTALL)
    assert len(examples) == 3
    for line, code in examples:
        command.succeeds(line)
        exec(code, {})
        with Image.open(re.search(r"\w+\.png", code)[0]) as picture:
            assert len(picture.getcolors(1 << 20)) > 5
