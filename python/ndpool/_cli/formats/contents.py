"""An array with all that its file declares about it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._regions import Region
from ..._tiles import gather
from .lazy import LazyArray
from .npy import as_lazy

IMAGE_DIMS = ("y", "x", "c")
# The names that microscopy gives to an array's axes, from the last one back.
STACK_DIMS = ("t", "c", "z", "y", "x")


class Spacing(NamedTuple):
    """Evenly spaced coordinates of cells' centres. `unit` is one of OME-Zarr's names."""

    first: float
    step: float
    unit: str | None = None

    def pooled(self, origin: float, step: float) -> "Spacing":
        """The arguments are those that `Regions.output_grid` gives."""
        return Spacing(
            self.first + (origin + (step - 1) / 2) * self.step, step * self.step, self.unit
        )


class Packing(NamedTuple):
    """A stored value stands for `value * scale + offset`, in the type `dtype`.

    Each has one entry, or one for each position of the last axis.
    """

    scale: Sequence[float]
    offset: Sequence[float]
    dtype: str = "float64"


class Raster(NamedTuple):
    """A GeoTIFF's metadata. Each band has a description, a unit, a colour and tags.

    `bands` is empty if the pooling has mixed them.
    """

    crs: Any
    transform: Any
    gcps: Any
    rpcs: Any
    tags: Mapping[str, str]
    bands: Sequence[tuple[str | None, str | None, Any, Mapping[str, str]]]
    palette: Mapping[int, tuple[int, ...]] | None
    # Where the array's rows and columns lie on the grid that the rest describes.
    grids: Sequence[tuple[float, float]] = ((0, 1), (0, 1))


class ZarrLayout(NamedTuple):
    format: int
    # The value of chunks that are not stored.
    fill_value: Any


@dataclass(frozen=True)
class Contents:
    """`array` is a NumPy array or a `LazyArray`, with the values as they are stored."""

    array: Any
    # The array is (height, width) or (height, width, channels).
    is_image: bool = False
    icc_profile: bytes | None = None
    # The axes' names. Those of a stack are microscopy's, and its z, y and x are pooled by default.
    dims: tuple[str, ...] | None = None
    is_stack: bool = False
    spacing: Mapping[str, Spacing] = field(default_factory=dict)
    # The spacing gives places, as on a map, and not only the size of a cell.
    is_placed: bool = False
    # The value of cells that hold no data, and bools that are false at further such cells.
    missing: Any = None
    valid: Any = None
    packing: Packing | None = None
    # Those that stay true of a result in the same units.
    attributes: Mapping[str, Any] = field(default_factory=dict)
    raster: Raster | None = None
    zarr: ZarrLayout | None = None
    channel_names: Sequence[str] = ()
    # OME-Zarr's names and colours of the channels.
    display: Any = None


def equal_to(values: NDArray[Any], marker: Any) -> NDArray[np.bool_]:
    """Where `values` hold `marker`, which may be NaN."""
    found: NDArray[np.bool_] = values != values if math.isnan(marker) else values == marker
    return found


def as_element(value: Any, dtype: np.dtype[Any]) -> Any:
    """`value` in this type, rounded if that is a float. None if no cell can equal it."""
    if not isinstance(value, int | float | np.integer | np.floating) or dtype.kind not in "fiu":
        return None
    if dtype.kind == "f":
        rounded = dtype.type(value)
        return None if math.isinf(rounded) and not math.isinf(value) else rounded
    limits = np.iinfo(dtype)
    is_held = (
        math.isfinite(value) and value == int(value) and limits.min <= int(value) <= limits.max
    )
    return dtype.type(int(value)) if is_held else None


def with_holes_as(value: float, source: Contents, dtype: DTypeLike | None = None) -> LazyArray:
    """The array with `value` in its missing and its masked cells. `dtype` must hold that value."""
    filler = np.array(value, dtype or source.array.dtype)

    def fill(stored: NDArray[Any], region: Region) -> NDArray[Any]:
        holes = np.array(False) if source.missing is None else equal_to(stored, source.missing)
        if source.valid is not None:
            holes = holes | ~gather(source.valid.read, source.valid.shape, region)
        return np.where(holes, filler, stored.astype(filler.dtype, copy=False))

    return as_lazy(source.array).converted(fill, filler.dtype)


def unpacked(source: Contents) -> Contents:
    """With the values that the stored ones stand for, and NaN for the missing ones."""
    if (packing := source.packing) is None:
        return source

    def unpack(stored: NDArray[Any], region: Region) -> NDArray[Any]:
        own = region[-1] if len(packing.scale) > 1 else 0
        values = stored.astype(packing.dtype)
        values *= np.array(packing.scale, packing.dtype)[own]
        values += np.array(packing.offset, packing.dtype)[own]
        if source.missing is not None:
            values[equal_to(stored, source.missing)] = math.nan
        return values

    return replace(
        source,
        array=as_lazy(source.array).converted(unpack, packing.dtype),
        missing=None if source.missing is None else math.nan,
        packing=None,
    )
