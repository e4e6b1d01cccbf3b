"""Georeferenced TIFFs, which rasterio reads."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._regions import Region, shape_of
from ..messages import CommandError, import_extra
from .contents import Contents, Packing, Raster, Spacing, as_element
from .lazy import LazyArray
from .npy import as_lazy

DIMS = ("y", "x", "band")
CACHE_BYTES = 16 << 20
LIBRARY_BYTES = (40 << 20) + CACHE_BYTES
# GDAL passes nodata as a float64, which does not hold every integer beyond this.
MOST_EXACT = 2**53
# The pixel scale, tie points, transformation, keys, nodata and rational polynomial coefficients.
_TAGS = (33550, 33922, 34264, 34735, 42113, 50844)
# GDAL prefers these files, named after a TIFF, to what the TIFF itself holds.
SIDECARS = (".aux.xml", ".msk", ".ovr")


def library() -> Any:
    return import_extra("rasterio", "geotiff", "a GeoTIFF")


def may_be_raster(path: Path, tiff: Any) -> bool:
    """Whether it has georeferencing, nodata or a mask, or a file beside it may have them."""
    world_files = [path.with_suffix(each) for each in (".tfw", ".TFW", ".tifw", ".wld")]
    sidecars = [Path(f"{path}{each}") for each in SIDECARS[:2]]
    return (
        any(code in tiff.pages[0].tags for code in _TAGS)
        or any(each.keyframe.is_mask for each in tiff.pages[1:2])
        or any(each.is_file() for each in world_files + sidecars)
    )


def read(path: Path, resources: ExitStack) -> Contents | None:
    """None if it is a plain picture after all."""
    rasterio = library()
    with rasterio.Env():
        file = resources.enter_context(rasterio.open(path.absolute(), driver="GTiff"))
        flags = [{each.name for each in band} for band in file.mask_flag_enums]
        is_placed = file.crs or not file.transform.is_identity or file.gcps[0] or file.rpcs
        if not is_placed and all(each & {"all_valid", "alpha"} for each in flags):
            return None
        if file.subdatasets:
            raise CommandError(
                f"it holds {len(file.subdatasets)} rasters; save one of them, or all as bands"
            )
        array = _lazy(file, file.read, file.dtypes[0], file.count)
        missing = as_element(file.nodata, array.dtype)
        is_exact = missing is None or array.dtype.kind == "f" or abs(int(missing)) <= MOST_EXACT
        valid = None
        if "per_dataset" in flags[0]:
            valid = _lazy(file, file.read_masks, "bool", 1)
        elif not all(flags) or len(set(map(str, file.nodatavals))) > 1 or not is_exact:
            valid, missing = _lazy(file, file.read_masks, "bool", file.count), None
        is_packed = set(file.scales) != {1} or set(file.offsets) != {0}
        return Contents(
            _with_one_extreme(array, missing),
            is_image=True,
            dims=DIMS[: array.ndim],
            spacing=_spacing(file.transform),
            is_placed=True,
            missing=missing,
            valid=valid,
            packing=Packing(file.scales, file.offsets) if is_packed else None,
            raster=_metadata(file),
        )


def window_of(region: Region) -> dict[str, Any]:
    bands = region[2] if len(region) > 2 else slice(0, 1)
    return {
        "indexes": list(range(bands.start + 1, bands.stop + 1)),
        "window": tuple((cut.start, cut.stop) for cut in region[:2]),
    }


def _lazy(file: Any, read_bands: Callable[..., Any], type_name: str, bands: int) -> LazyArray:
    """It has an axis of bands if the file has several."""
    rank = 2 if file.count == 1 else 3
    dtype = np.dtype("complex64" if type_name == "complex_int16" else type_name)

    def read_region(region: Region) -> NDArray[Any]:
        with library().Env(GDAL_CACHEMAX=CACHE_BYTES):
            planes: NDArray[Any] = read_bands(**window_of(region)).astype(dtype, copy=False)
        return np.moveaxis(planes, 0, -1).reshape(shape_of(region))

    block = (*file.block_shapes[0], bands)[:rank]
    decoded = block if file.profile.get("interleave") == "pixel" else block[:2]
    shape = (file.height, file.width, bands)[:rank]
    order = tuple(range(rank))
    return LazyArray(
        shape, dtype, read_region, order, block, prod(decoded) * dtype.itemsize, LIBRARY_BYTES
    )


def _with_one_extreme(array: LazyArray, nodata: Any) -> LazyArray:
    """The lowest float as nodata is often printed with too few digits, so no cell equals it."""
    if nodata is None or array.dtype.kind != "f":
        return array
    least = np.finfo(array.dtype).max * 0.9999
    if not least < abs(nodata) < np.inf:
        return array
    sign = np.sign(nodata)
    return array.converted(
        lambda values, _: np.where(values * sign > least, nodata, values), array.dtype
    )


def _spacing(transform: Any) -> dict[str, Spacing]:
    if transform.is_identity or transform.b or transform.d:
        return {}
    return {
        "y": Spacing(transform.f + transform.e / 2, transform.e),
        "x": Spacing(transform.c + transform.a / 2, transform.a),
    }


def _metadata(file: Any) -> Raster:
    def lasting(tags: dict[str, str]) -> dict[str, str]:
        """Some programs put the array's shape in the description."""
        outdated = "STATISTICS_|NODATA_VALUES|TIFFTAG_(M..SAMPLE|.?RESOLUTION)"
        outdated += r"|TIFFTAG_IMAGEDESCRIPTION=(\{|ImageJ|<\?xml)"
        return {
            name: each for name, each in tags.items() if not re.match(outdated, f"{name}={each}")
        }

    tags = [lasting(file.tags(band)) for band in file.indexes]
    bands = list(zip(file.descriptions, file.units, file.colorinterp, tags, strict=True))
    palette = file.colormap(1) if file.colorinterp[0].name == "palette" else None
    return Raster(
        file.crs, file.transform, file.gcps, file.rpcs, lasting(file.tags()), bands, palette
    )


def in_colour(source: Contents) -> Contents:
    """A raster with a palette as the RGB that a viewer shows. Any other is returned as it is."""
    if source.raster is None or source.raster.palette is None or source.array.ndim != 2:
        return source
    colours = np.zeros((np.iinfo(source.array.dtype).max + 1, 3), np.uint8)
    for value, colour in source.raster.palette.items():
        colours[value] = colour[:3]
    codes, valid = as_lazy(source.array), source.valid
    if valid is None and source.missing is not None:
        valid = codes.converted(lambda values, _: values != source.missing, bool)
    pixels = replace(
        codes.rearranged([0, 1, None]),
        shape=(*codes.shape, 3),
        dtype=colours.dtype,
        read=lambda region: colours[:, region[2]][codes.read(region[:2])],
    )
    in_bands = valid.rearranged([0, 1, None]) if isinstance(valid, LazyArray) else None
    return Contents(pixels, is_image=True, dims=DIMS, valid=in_bands)
