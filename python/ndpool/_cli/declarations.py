"""Makes a pooling honour what IN declares: its missing cells, its mask and its packing."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import Spec, pool
from .._core import check_masks, keywords_of, preserves_constants
from .._regions import Region
from .._tiles import gather, stand_in
from .formats.contents import Contents, as_element, equal_to, unpacked
from .formats.geotiff import MOST_EXACT
from .formats.npy import as_lazy
from .masks import Masks
from .messages import CommandError
from .operands import read_region


def changed(spec: Spec, **keywords: Any) -> Spec:
    return Spec(**keywords_of(spec) | keywords)


def honoured(
    source: Contents, spec: Spec, masks: Masks, *, may_stay_packed: bool = False
) -> tuple[Contents, Spec, Masks]:
    """The array that is to be pooled, with the spec and the masks that skip its missing cells."""
    if spec.quantization is not None and source.packing is not None:
        raise CommandError("IN declares its own scale and offset; leave --quantization out")
    if _counts_padding(source, spec, masks) and not _has_holes(source):
        source = replace(source, missing=None, valid=None)
    unpacks = source.packing is not None and not (may_stay_packed and _commutes(source, spec))
    if spec.missing is not None and (unpacks or source.missing is not None):
        source = _also_missing(source, spec.missing)
    if unpacks:
        source, spec = unpacked(source), changed(spec, missing=None)
    if source.missing is not None and spec.fill_value is None:
        spec = changed(spec, fill_value=_fill_value(source, spec))
    if spec.divisor_override is not None:  # It cannot skip cells, so the job lets the holes spread.
        return source, spec, masks
    if source.missing is not None:
        spec = changed(spec, missing=source.missing)
    if source.valid is not None:
        masks = masks._replace(where=_both(source, spec, masks.where))
    return source, spec, masks


def _counts_padding(source: Contents, spec: Spec, masks: Masks) -> bool:
    """Whether only IN's declaration would keep an average from counting padding. Release 0.1 read
    rasters and Zarr arrays, and its results for those without holes must not change."""
    given = keywords_of(spec)
    return (
        bool(source.raster or source.zarr)
        and spec.op in ("avg", "blend")
        and "padding" in given
        and spec.count_include_pad
        and not ({"missing", "min_count", "divisor_override"} & set(given) or masks.given())
    )


def _has_holes(source: Contents) -> bool:
    def has_hole(region: Region) -> bool:
        if source.valid is not None and not read_region("IN", source.valid, region).all():
            return True
        return source.missing is not None and bool(
            equal_to(read_region("IN", source.array, region), source.missing).any()
        )

    return any(map(has_hole, source.array.parts()))


def _commutes(source: Contents, spec: Spec) -> bool:
    """Whether pooling the stored values, and unpacking the result, gives the same numbers."""
    assert source.packing is not None
    adds_zeros = spec.op in ("avg", "blend") or "constant" in str(spec.pad_mode)
    pools_bands = any(axis % source.array.ndim == 2 for axis in spec.axes or ())
    return (
        preserves_constants(spec)
        and min(source.packing.scale) > 0
        and not (adds_zeros and "padding" in keywords_of(spec))
        and spec.divisor_override is None
        and not pools_bands
    )


def _also_missing(source: Contents, value: float) -> Contents:
    """Gives the cells that hold `value` the array's one missing value."""
    dtype = source.array.dtype
    pool(np.zeros(1, dtype), Spec("max", (1,), missing=value))  # Refuses what it cannot hold.
    element = as_element(value, dtype)
    if source.missing is None:
        return replace(source, missing=element)
    if element is None or equal_to(np.array(element), source.missing):
        return source

    def unify(values: NDArray[Any], _region: Region) -> NDArray[Any]:
        return np.where(equal_to(values, element), dtype.type(source.missing), values)

    return replace(source, array=as_lazy(source.array).converted(unify, dtype))


def _fill_value(source: Contents, spec: Spec) -> Any:
    """IN's missing value suits only results that are like its cells, since a sum can equal it."""
    dtype = source.array.dtype
    if spec.missing is not None and as_element(spec.missing, dtype) is not None:
        return spec.missing
    if spec.quantization or (preserves_constants(spec) and spec.dtype in (None, dtype.name)):
        return source.missing
    if spec.op != "sum" or spec.dtype or dtype.kind == "f":
        return math.nan
    return MOST_EXACT if dtype == np.uint64 else -MOST_EXACT


def _both(source: Contents, spec: Spec, where: Any) -> Any:
    """The cells that both the file's mask and `--where` keep."""
    if where is None:
        return source.valid
    check_masks(spec, source.array.shape, stand_in(where), None)
    first, second = source.valid, as_lazy(where)

    def read(region: Region) -> NDArray[Any]:
        kept, also = (gather(each.read, each.shape, region) for each in (first, second))
        return np.asarray(kept & also)

    return replace(first, shape=source.array.shape, read=read, temporary_bytes=2)
