"""xarray's `coarsen` as a pooling whose stride is its kernel."""

from collections.abc import Hashable, Mapping
from math import prod
from typing import Any

import numpy as np
import xarray as xr

from ._statistics import Labelled, Statistic, Windowed, pooled, readable, type_with_nan


class Coarsen(Windowed):
    def __init__(
        self,
        labelled: Labelled,
        windows: dict[Hashable, int],
        boundary: str | Mapping[Any, str],
        side: str | Mapping[Any, str],
        coord_func: Any,
    ) -> None:
        super().__init__(labelled, windows)
        self._boundary = _choices("boundary", boundary, windows, ("exact", "trim", "pad"))
        self._side = _choices("side", side, windows, ("left", "right"))
        # As in xarray, a single function serves only the coordinates named after a dimension.
        is_mapping = isinstance(coord_func, Mapping)
        self._coord_func = coord_func if is_mapping else dict.fromkeys(labelled.dims, coord_func)
        for dim, window in windows.items():
            if self._boundary[dim] == "exact" and labelled.sizes[dim] % window:
                raise ValueError(
                    f"the window along {dim!r} is {window}, which does not divide its length of "
                    f"{labelled.sizes[dim]}; pass boundary='trim' or boundary='pad'"
                )

    def sum(
        self,
        keep_attrs: bool | None = None,
        *,
        skipna: bool | None = None,
        min_count: int | None = None,
    ) -> Any:
        """The sum of each block. Where NaN is skipped, fewer values than `min_count` give NaN."""
        return self._reduce(Statistic("sum", skipna, min_count), keep_attrs)

    def _labelled_result(self, statistic: Statistic, keep_attrs: bool) -> Labelled:
        source = self._labelled
        if isinstance(source, xr.Dataset):
            variables = {
                name: self._variable(name, array.variable, statistic, keep_attrs)
                for name, array in source.data_vars.items()
            }
            coords = {name: self._coordinate(name, keep_attrs) for name in source.coords}
            return xr.Dataset(variables, coords, source.attrs if keep_attrs else None)
        result = self._variable(source.name, source.variable, statistic, keep_attrs)
        labels: dict[Hashable, Any] = dict(source.coords)
        for name, coordinate in labels.items():
            if name == source.name:
                labels[name] = result
            elif self._windows_of(coordinate.variable):
                labels[name] = self._coordinate(name, keep_attrs)
        return xr.DataArray(result, labels, source.dims, source.name)

    def _coordinate(self, name: Hashable, keep_attrs: bool) -> xr.Variable:
        """xarray computes it: labels that differed from its own in the last bit would not align."""
        function = self._coord_func.get(name, "mean")
        return self._by_xarray(self._labelled.coords[name].variable, function, keep_attrs, {})

    def _by_xarray(
        self, variable: Any, function: Any, keep_attrs: bool, keywords: dict[str, Any]
    ) -> xr.Variable:
        result: xr.Variable = variable.coarsen(
            self._windows, function, self._boundary, self._side, keep_attrs, **keywords
        )
        return result

    def _variable(
        self, name: Hashable, variable: xr.Variable, statistic: Statistic, keep_attrs: bool
    ) -> xr.Variable:
        source = readable(name, variable, statistic) if self._windows_of(variable) else None
        if source is None:
            return self._by_xarray(variable, statistic.name, keep_attrs, statistic.keywords())
        values = self._values(source, statistic)
        attrs = variable.attrs if keep_attrs else None
        return xr.Variable(variable.dims, values, attrs, variable.encoding)

    def _values(self, variable: xr.Variable, statistic: Statistic) -> Any:
        windows = self._windows_of(variable)
        cuts, padding = {}, []
        for dim, window in windows.items():
            length, is_left = variable.sizes[dim], self._side[dim] == "left"
            spare, lacking = length % window, -length % window
            if self._boundary[dim] == "trim":
                cuts[dim], lacking = slice(length - spare) if is_left else slice(spare, None), 0
            padding.append((0, lacking) if is_left else (lacking, 0))
        variable = variable.isel(cuts)
        is_padded = any(map(any, padding))
        fields: dict[str, Any] = {
            "kernel": tuple(windows.values()),
            "padding": padding,
            "axes": variable.get_axis_num(tuple(windows)),
        }
        result_type = _result_type(variable.dtype, statistic, is_padded)
        if statistic.name == "count":
            variable = variable.notnull()
        else:
            fields |= _valid_cells(variable.dtype, statistic, is_padded, prod(windows.values()))
        if statistic.keeps_type and "min_count" in fields:  # The fill value has to be NaN.
            variable = variable.astype(result_type, copy=False)
        if variable.size == 0:  # The engine would refuse an axis on which no window fits.
            steps = {dim: slice(None, None, window) for dim, window in windows.items()}
            return variable.isel(steps).data.astype(result_type)
        return pooled(variable.data, statistic, result_type, **fields)


def _choices(
    name: str,
    given: str | Mapping[Any, str],
    windows: Mapping[Hashable, int],
    known: tuple[str, ...],
) -> dict[Hashable, str]:
    """The first of `known` is the default for a dimension that a mapping leaves out."""
    chosen = {
        dim: given.get(dim, known[0]) if isinstance(given, Mapping) else given for dim in windows
    }
    if not all(each in known for each in chosen.values()):
        raise ValueError(f"{name} is {given!r}; use one of {known}, or one for each dimension")
    return chosen


def _skips_nan(dtype: np.dtype[Any], statistic: Statistic, is_padded: bool) -> bool:
    """xarray pads with NaN, so it treats a padded variable as floats."""
    return (dtype.kind == "f" or is_padded) if statistic.skipna is None else statistic.skipna


def _result_type(dtype: np.dtype[Any], statistic: Statistic, is_padded: bool) -> np.dtype[Any]:
    name, skips_nan = statistic.name, _skips_nan(dtype, statistic, is_padded)
    if name in ("count", "quantile"):
        return np.dtype(np.int64 if name == "count" else np.float64)
    if name == "mode" and skips_nan:  # Labels stay integers, since no block is empty.
        return dtype.newbyteorder("=")
    if dtype.kind == "f" or is_padded:
        return type_with_nan(dtype)
    if name == "sum" and not (skips_nan and statistic.min_count is not None):
        return np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
    return dtype.newbyteorder("=") if statistic.keeps_type else np.dtype(np.float64)


def _valid_cells(
    dtype: np.dtype[Any], statistic: Statistic, is_padded: bool, cells: int
) -> dict[str, Any]:
    """The fields of a `Spec` that say which of a block's `cells` count."""
    if not _skips_nan(dtype, statistic, is_padded):
        return {"min_count": cells} if is_padded else {}
    fields: dict[str, Any] = {"missing": np.nan} if dtype.kind == "f" else {}
    if statistic.name == "mean":
        fields["count_include_pad"] = False
    if statistic.name == "sum" and (fields or statistic.min_count):
        fields["min_count"] = statistic.min_count or 0
    return fields
