"""One array's pooling, worked out before any cell is read."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import Spec, pool
from .._core import Regions, fill_value_of, preserves_constants
from .._integers import round_and_saturate
from .._regions import Region
from .._tiles import stand_in
from .declarations import changed, honoured
from .formats import cf, geotiff_writer
from .formats.contents import Contents, ZarrLayout, equal_to, with_holes_as
from .formats.npy import as_lazy
from .masks import NO_MASKS, Masks
from .messages import CommandError


@dataclass(frozen=True)
class Job:
    array: Any
    spec: Spec
    masks: Masks
    regions: Regions
    # What OUT declares. Its array is a stand-in, and `valid` is True if OUT needs a mask.
    result: Contents
    # Turns the engine's floats, with NaN for a hole, into the result's type.
    finish: Callable[[NDArray[Any]], NDArray[Any]] | None
    # Gives this job with another missing value for OUT, since a true result has equalled this one.
    # None if no result can, or if the user chose the value.
    retry: Callable[[], "Job"] | None = None

    def indices(self) -> Contents:
        """What the file of `--indices` declares."""
        dtype = self.regions.empty_results()[1].dtype
        raster, zarr = self.result.raster, self.result.zarr
        return replace(
            self.result,
            array=_stand_in(dtype, self.regions.output_shape),
            missing=None,
            valid=None,
            packing=None,
            attributes={},
            raster=raster and raster._replace(bands=(), palette=None),
            zarr=zarr and zarr._replace(fill_value=None),
        )


def make_job(
    source: Contents, spec: Spec, masks: Masks = NO_MASKS, *, may_stay_packed: bool = False
) -> Job:
    is_chosen = spec.missing is not None or spec.fill_value is not None
    source, spec, masks = honoured(source, spec, masks, may_stay_packed=may_stay_packed)
    job = _job(source, spec, masks)
    missing, dtype = job.result.missing, job.result.array.dtype
    selects = spec.op in ("max", "min", "mode") and preserves_constants(spec)
    if is_chosen or missing is None or math.isnan(missing) or selects:
        return job
    spares = [math.nan] if dtype.kind not in "iu" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
    others = [each for each in spares if each != missing]
    return replace(job, retry=partial(_refilled, source, spec, masks, others))


def _refilled(source: Contents, spec: Spec, masks: Masks, fills: Sequence[float]) -> Job:
    """The job with the first of `fills` for its holes, and the rest to retry with."""
    if not fills:
        raise CommandError(
            f"true results equal IN's missing value, {source.missing}, and both ends of their "
            "type's range, so none can mark a hole; add --dtype float32, or choose a --fill-value"
        )
    job = _job(source, changed(spec, fill_value=fills[0]), masks)
    return replace(job, retry=partial(_refilled, source, spec, masks, fills[1:]))


def _job(source: Contents, spec: Spec, masks: Masks) -> Job:
    array, engine_spec, finish = source.array, spec, None
    is_integer = array.dtype.kind in "iu" and spec.dtype is None
    has_holes = source.missing is not None or source.valid is not None
    spreads_holes = has_holes and spec.divisor_override is not None
    # Lp and blend take no integers, but those are what most images hold.
    blends_integers = source.is_image and is_integer and spec.op == "blend"
    if spreads_holes:
        array = with_holes_as(math.nan, source, "float64" if array.dtype.kind in "iu" else None)
    elif blends_integers:
        array, engine_spec = _blending_as_floats(array, spec)
    elif source.is_image and is_integer and spec.op == "lp":
        spec = engine_spec = changed(spec, dtype=np.promote_types(array.dtype, np.float32))
    regions = Regions(engine_spec, np.empty(0, array.dtype), array.shape, *map(stand_in, masks))
    dtype = regions.empty_results()[0].dtype
    if is_integer and (spreads_holes or blends_integers):
        dtype = source.array.dtype
    if spreads_holes:
        fill = fill_value_of(Spec("max", 1, min_count=1, fill_value=spec.fill_value), dtype)
    else:
        fill = fill_value_of(spec, dtype, bool(masks.given()))
    if spreads_holes or blends_integers:
        finish = partial(_finished, dtype, fill)
    result = _result(source, spec, regions, dtype, fill)
    return Job(array, engine_spec, masks, regions, result, finish)


def _stand_in(dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    return np.broadcast_to(np.zeros((), dtype), shape)


def _result(
    source: Contents, spec: Spec, regions: Regions, dtype: np.dtype[Any], fill: Any
) -> Contents:
    """`fill` is what windows without enough cells give, or None if there can be none."""
    grids = [regions.output_grid(axis) for axis in range(source.array.ndim)]
    grid_of = dict(zip(source.dims or (), grids, strict=False))
    # The 0 that integers get by default is a value like any other.
    is_marked = fill is not None and (
        spec.fill_value is not None or math.isnan(fill) or fill == spec.missing
    )
    missing = fill if is_marked and (source.missing is not None or source.dims) else None
    is_alike = preserves_constants(spec)
    return replace(
        source,
        array=_stand_in(dtype, regions.output_shape),
        spacing={
            dim: each.pooled(*grid_of[dim])
            for dim, each in source.spacing.items()
            if dim in grid_of
        },
        channel_names=source.channel_names if grid_of.get("c", (0, 1)) == (0, 1) else (),
        missing=missing,
        valid=True if fill is not None and (source.valid or not is_marked) else None,
        attributes=cf.attributes_after(spec.op, is_alike, source.attributes),
        raster=geotiff_writer.raster_after(source, grids, is_alike, dtype),
        zarr=source.zarr and _zarr_layout(source.zarr, source, spec, dtype),
    )


def _zarr_layout(
    given: ZarrLayout, source: Contents, spec: Spec, dtype: np.dtype[Any]
) -> ZarrLayout:
    """Chunks that are not stored hold what windows of nothing but IN's fill value give, unless
    that is an ordinary result."""
    if given.fill_value is None or source.missing is not None:
        return given._replace(fill_value=None)
    stored = source.array.dtype
    fill = fill_value_of(spec, dtype)
    if (
        fill is not None
        and spec.missing is not None
        and equal_to(np.array(given.fill_value, stored), spec.missing)
    ):
        return given._replace(fill_value=dtype.type(fill))
    is_kept = dtype.name == stored.name and preserves_constants(spec)
    return given if is_kept else given._replace(fill_value=None)


def _blending_as_floats(pixels: Any, spec: Spec) -> tuple[Any, Spec]:
    # This refuses values that the pixels' own type cannot hold.
    scalars = {name: getattr(spec, name) for name in ("missing", "fill_value", "pad_value")}
    pool(np.zeros(1, pixels.dtype), Spec("max", (1,), pad_mode="constant", **scalars))
    float_type = np.promote_types(pixels.dtype, np.float32)
    missing = spec.missing

    # Floats cannot tell all 64-bit integers apart, so NaN stands for both values in between.
    def as_floats(values: NDArray[Any], _region: Region) -> NDArray[Any]:
        floats = values.astype(float_type)
        if missing is not None and not math.isnan(missing):
            floats[values == int(missing)] = math.nan
        return floats

    return (
        as_lazy(pixels).converted(as_floats, float_type),
        changed(spec, fill_value=math.nan, missing=None if missing is None else math.nan),
    )


def _finished(dtype: np.dtype[Any], fill: Any, floats: NDArray[Any]) -> NDArray[Any]:
    holes, result = np.isnan(floats), floats
    if dtype.kind in "iu":
        numbers = np.array(np.nan_to_num(floats))
        round_and_saturate(numbers, dtype)
        result = numbers.astype(dtype)
    return result if fill is None else np.where(holes, dtype.type(fill), result)
