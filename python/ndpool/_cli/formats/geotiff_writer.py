"""Writes a GeoTIFF through rasterio, a region at a time."""

import os
import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from html import escape
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._regions import Region
from ..messages import reason
from .contents import Contents, Packing, Raster
from .geotiff import CACHE_BYTES, MOST_EXACT, SIDECARS, library, window_of

TILE = 256


@contextmanager
def _in_gdal() -> Iterator[None]:
    """libtiff prints each failed write itself, and rasterio's error only points to its cause."""
    standard_error = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    except library().errors.RasterioError as error:
        raise OSError(f"{reason(error.__cause__ or error)}; is the disk full?") from error
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


def _georeferencing(raster: Raster) -> dict[str, Any]:
    """The keywords of `rasterio.open` that put the result where its windows lie."""
    rasterio = library()
    (top, down), (left, across) = raster.grids
    keywords: dict[str, Any] = {"crs": raster.crs}
    if not raster.transform.is_identity:
        a, b, c, d, e, f = raster.transform[:6]
        x, y = a * left + b * top + c, d * left + e * top + f
        keywords["transform"] = rasterio.Affine(a * across, b * down, x, d * across, e * down, y)
    elif raster.gcps[0]:
        keywords["crs"] = raster.gcps[1] or rasterio.CRS()
        keywords["gcps"] = [
            type(each)((each.row - top) / down, (each.col - left) / across, each.x, each.y, each.z)
            for each in raster.gcps[0]
        ]
    if raster.rpcs:
        terms = raster.rpcs.to_dict()
        for name, origin, step in (("line", top, down), ("samp", left, across)):
            # These count from the centre of the first pixel.
            terms[f"{name}_off"] = (terms[f"{name}_off"] + 0.5 - origin) / step - 0.5
            terms[f"{name}_scale"] /= step
        keywords["rpcs"] = type(raster.rpcs)(**terms)
    return keywords


class Writer:
    """GDAL can lose a failed write without a word, so each region's checksum is kept."""

    def __init__(self, file: Any, has_mask: bool) -> None:
        self.file, self.has_mask = file, has_mask
        self.checksums: list[tuple[str, dict[str, Any], int]] = []

    @_in_gdal()
    def write(self, region: Region, values: NDArray[Any]) -> None:
        planes = np.ascontiguousarray(np.moveaxis(np.atleast_3d(values), -1, 0))
        self.file.write(planes, **window_of(region))
        self.checksums.append(("read", window_of(region), zlib.crc32(planes.data)))

    @_in_gdal()
    def write_mask(self, region: Region, valid: NDArray[Any]) -> None:
        """The bands share one mask, so without nodata a pixel needs a value in all of them."""
        in_bands = np.all if self.file.nodata is None else np.any
        mask = np.ascontiguousarray(in_bands(np.atleast_3d(valid), axis=2) * np.uint8(255))
        window = window_of(region[:2])
        if region[2:] and region[2].start > 0:  # The tile is not the first of these pixels.
            join = np.minimum if self.file.nodata is None else np.maximum
            mask = join(mask, self.file.read_masks(**window)[0])
            self.checksums = [each for each in self.checksums if each[:2] != ("read_masks", window)]
        self.file.write_mask(mask, window=window["window"])
        self.checksums.append(("read_masks", window, zlib.crc32(mask.data)))

    def is_whole_in(self, written: Any) -> bool:
        return all(
            zlib.crc32(getattr(written, method)(**window).data) == checksum
            for method, window, checksum in self.checksums
        )


@contextmanager
def open_writer(draft: Path, result: Contents) -> Iterator[Writer]:
    rasterio, model, raster = library(), result.array, result.raster
    assert raster is not None
    nodata, has_mask = result.missing, result.valid is not None
    if model.dtype.kind != "f" and abs(int(nodata or 0)) > MOST_EXACT:
        nodata, has_mask = None, True
    is_rgb = [band[2].name for band in raster.bands[:3]] == ["red", "green", "blue"]
    # Only the draft itself takes OUT's place, so nothing may go into a file beside it.
    settings = {"GDAL_PAM_ENABLED": False, "GDAL_TIFF_INTERNAL_MASK": True}
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, **settings):
        with _in_gdal():
            file = rasterio.open(
                draft,
                "w+",
                driver="GTiff",
                height=model.shape[0],
                width=model.shape[1],
                count=prod(model.shape[2:]),
                dtype=model.dtype.name,
                nodata=None if nodata is None else float(nodata),
                photometric="RGB" if is_rgb else "PALETTE" if raster.palette else "MINISBLACK",
                alpha="UNSPECIFIED",
                compress="DEFLATE",
                zlevel=1,
                tiled=max(model.shape[:2]) > TILE,
                bigtiff="IF_SAFER",
                **_georeferencing(raster),
            )
        try:
            _describe(file, raster, result.packing)
            writer = Writer(file, has_mask)
            yield writer
        finally:
            with _in_gdal():
                file.close()
        with _in_gdal(), rasterio.open(draft, driver="GTiff") as written:
            if not writer.is_whole_in(written):
                raise OSError("it does not read back as it was written; is the disk full?")


def _describe(file: Any, raster: Raster, packing: Packing | None) -> None:
    # Given as keywords, a tag called bidx or ns would be taken for an argument.
    def tags(given: Any) -> dict[str, str]:
        return {name: each for name, each in given.items() if name not in ("bidx", "ns")}

    file.update_tags(**tags(raster.tags))
    if raster.bands:
        file.descriptions, file.units, roles, _ = zip(*raster.bands, strict=True)
        file.colorinterp = roles
    for number, band in enumerate(raster.bands, 1):
        file.update_tags(number, **tags(band[3]))
    if raster.palette:
        file.write_colormap(1, raster.palette)
    if packing:
        file.scales, file.offsets = packing.scale, packing.offset


def raster_after(
    source: Contents, grids: list[tuple[float, float]], is_alike: bool, dtype: np.dtype[Any]
) -> Raster | None:
    """The metadata of a result. `is_alike` says whether its values are on the scale of IN's."""
    if (raster := source.raster) is None:
        return None
    keeps_bands = grids[2:] in ([], [(0, 1)])
    keeps_values = is_alike and (raster.palette is None or dtype == source.array.dtype)
    undefined = library().enums.ColorInterp.undefined
    bands = raster.bands if keeps_values else [(b[0], None, undefined, {}) for b in raster.bands]
    palette = raster.palette if keeps_values and keeps_bands else None
    return raster._replace(bands=bands if keeps_bands else (), palette=palette, grids=grids[:2])


def sidecars_for(paths: Sequence[Path], result: Contents) -> dict[Path, str]:
    """The text of the file beside each raster in which GDAL looks for a CRS that a GeoTIFF cannot
    hold, such as a rotated pole."""
    if not paths or result.raster is None or not (crs := result.raster.crs):
        return {}
    rasterio = library()
    with rasterio.Env(GDAL_PAM_ENABLED=False), rasterio.MemoryFile() as trial:
        trial.open(driver="GTiff", width=1, height=1, count=1, dtype="uint8", crs=crs).close()
        with trial.open() as written:
            if written.crs:
                return {}
    text = f"<PAMDataset><SRS>{escape(crs.to_wkt(version='WKT2_2019'))}</SRS></PAMDataset>\n"
    return {Path(f"{path}.aux.xml"): text for path in paths}


def remove_sidecars(path: Path, kept: Container[Path]) -> None:
    """They describe the file that has just been replaced, and would override the new one."""
    for ending in SIDECARS:
        if (sidecar := Path(f"{path}{ending}")) not in kept:
            with suppress(OSError):
                sidecar.unlink()
