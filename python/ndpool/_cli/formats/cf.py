"""The attributes of the CF conventions, which NetCDF, Zarr and HDF5 arrays all carry."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..messages import CommandError
from .contents import Contents, Packing, as_element, equal_to
from .lazy import LazyArray

# These describe the stored values, and so are not true of a result.
STORAGE_ATTRIBUTES = (
    *("_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned"),
    *("valid_range", "valid_min", "valid_max", "actual_range"),
)


def decode(stored: LazyArray, attributes: Mapping[str, Any], unwritten: Any = None) -> Contents:
    """Every cell that the attributes call missing gets one value, the array's `missing`.

    `unwritten` is the value of cells that were never written, if the format has one.
    """
    kept = {name: each for name, each in attributes.items() if name not in STORAGE_ATTRIBUTES}
    if stored.dtype.kind not in "fiu":
        return Contents(stored, attributes=kept)
    array = _with_declared_sign(stored, attributes.get("_Unsigned"))

    def elements(name: str) -> list[Any]:
        """An attribute has the stored type, so its sign is declared in the same way."""
        values = []
        for value in map(_from_text, np.ravel(attributes.get(name, ())).tolist()):
            element = as_element(value, stored.dtype)
            own = as_element(value, array.dtype) if element is None else element.view(array.dtype)
            values += [] if own is None else [own]
        return values

    markers = elements("_FillValue") if np.size(attributes.get("_FillValue", ())) == 1 else []
    markers += elements("missing_value")
    limits = _valid_range(attributes, array.dtype, stored.dtype)
    if array.dtype.kind == "f" and (markers or limits or unwritten is not None):
        markers.append(math.nan)
    if unwritten is not None and array.dtype == stored.dtype:
        markers.append(unwritten)
    if limits and not markers:
        extremes = np.iinfo(array.dtype).min, np.iinfo(array.dtype).max
        markers = [each for each in extremes if not limits[0] <= each <= limits[1]][:1]
    missing = markers[0] if markers else None
    others = [each for each in markers[1:] if not equal_to(np.array(missing), each)]

    def unify(values: NDArray[Any], _region: object) -> NDArray[Any]:
        skipped = (values < limits[0]) | (values > limits[1]) if limits else np.array(False)
        for marker in others:
            skipped = skipped | equal_to(values, marker)
        return np.where(skipped, array.dtype.type(missing), values) if skipped.any() else values

    unified = array.converted(unify, array.dtype) if markers and (others or limits) else array
    return Contents(
        unified, missing=missing, packing=_packing(attributes, array.dtype), attributes=kept
    )


def _from_text(value: Any) -> Any:
    """Older files spell a missing value out, as in "-9999.f"."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    with suppress(ValueError):
        return float(value.replace(".f", ".")) if isinstance(value, str) else value
    return None


def _with_declared_sign(stored: LazyArray, is_unsigned: Any) -> LazyArray:
    """The classic NetCDF format has no unsigned types, so an attribute gives the sign."""
    kind = {"true": "u", "false": "i"}.get(str(is_unsigned).lower())
    if kind is None or stored.dtype.kind == "f":
        return stored
    dtype = np.dtype(f"{kind}{stored.dtype.itemsize}")
    return replace(stored, dtype=dtype, read=lambda region: stored.read(region).view(dtype))


def _numbers(attributes: Mapping[str, Any], name: str, count: int) -> NDArray[Any] | None:
    if name not in attributes:
        return None
    values = np.ravel(attributes[name])
    if values.dtype.kind not in "fiu" or values.size != count:
        wanted = "one number" if count == 1 else "two numbers"
        raise CommandError(f"its attribute {name} is {attributes[name]!r}; make it {wanted}")
    return values


def _valid_range(
    attributes: Mapping[str, Any], dtype: np.dtype[Any], stored: np.dtype[Any]
) -> list[Any]:
    """The least and the greatest valid value as stored, or nothing if there are no limits."""
    both = _numbers(attributes, "valid_range", 2)
    given = [_numbers(attributes, name, 1) for name in ("valid_min", "valid_max")]
    if both is not None:
        given = [both[:1], both[1:]]
    if given[0] is None and given[1] is None:
        return []
    packing = _packing(attributes, dtype)
    limits = [-math.inf, math.inf]
    for side, values in enumerate(given):
        if values is None:
            continue
        limit = values.item()
        if packing and values.dtype.kind == "f" and dtype.kind != "f":
            # The stored values are integers, so limits that are floats apply once unpacked.
            limit = (limit - packing.offset[0]) / packing.scale[0]
            limits[side if packing.scale[0] > 0 else 1 - side] = np.rint(limit)
        else:
            element = as_element(limit, stored)
            limits[side] = limit if element is None else element.view(dtype).item()
    return limits


def _packing(attributes: Mapping[str, Any], dtype: np.dtype[Any]) -> Packing | None:
    given = [_numbers(attributes, name, 1) for name in ("scale_factor", "add_offset")]
    scale = 1 if given[0] is None else given[0].item()
    offset = 0 if given[1] is None else given[1].item()
    if (scale, offset) == (1, 0):
        return None
    if scale == 0:
        raise CommandError("its attribute scale_factor is 0; correct it")
    types = [each.dtype for each in given if each is not None]
    return Packing([scale], [offset], np.result_type(np.float32, dtype, *types).name)


def attributes_after(op: str, keeps_units: bool, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """`keeps_units` says whether the op's results are on the scale of its inputs."""
    kept = dict(attributes)
    if keeps_units:
        return kept
    for name in ("flag_values", "flag_masks", "flag_meanings"):
        kept.pop(name, None)
    if isinstance(units := kept.get("units"), str):
        # A spread of dates is a duration.
        unit, since, _ = units.partition(" since ")
        if since:
            kept.pop("calendar", None)
        kept["units"] = f"({unit})^2" if op == "var" and unit not in ("", "1") else unit
    return kept
