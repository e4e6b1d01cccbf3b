"""xarray's `rolling` as a pooling at stride 1."""

import math
from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr

from ._statistics import Labelled, Statistic, Windowed, pooled, readable, type_with_nan

# xarray's rolling forms of these skip NaN whatever `skipna` says.
_ALWAYS_SKIPPING = ("mean", "sum", "min", "max")


class Rolling(Windowed):
    def __init__(
        self,
        labelled: Labelled,
        windows: dict[Hashable, int],
        min_periods: int | None,
        center: bool | Mapping[Any, bool],
    ) -> None:
        super().__init__(labelled, windows)
        if min_periods is not None and not (isinstance(min_periods, Integral) and min_periods > 0):
            raise ValueError(f"min_periods is {min_periods!r}; use an int of at least 1, or None")
        self._min_periods = min_periods
        self._center = {
            dim: center.get(dim, False) if isinstance(center, Mapping) else center
            for dim in windows
        }

    def _labelled_result(self, statistic: Statistic, keep_attrs: bool) -> Labelled:
        source = self._labelled
        attrs = source.attrs if keep_attrs else None
        if isinstance(source, xr.Dataset):
            variables = {
                name: self._variable(name, array.variable, statistic, keep_attrs)
                for name, array in source.data_vars.items()
            }
            return xr.Dataset(variables, source.coords, attrs)
        result = self._variable(source.name, source.variable, statistic, keep_attrs)
        return xr.DataArray(result, source.coords, name=source.name)

    def _variable(
        self, name: Hashable, variable: xr.Variable, statistic: Statistic, keep_attrs: bool
    ) -> xr.Variable:
        windows = self._windows_of(variable)
        if not windows:
            result = variable.copy()
        elif (source := readable(name, variable, statistic)) is None:
            theirs = xr.DataArray(variable).rolling(windows, self._min_periods, self._center)
            result = getattr(theirs, statistic.name)(**statistic.keywords()).variable
        else:
            result = xr.Variable(variable.dims, self._values(source, statistic))
        result.attrs = variable.attrs if keep_attrs else {}
        return result

    def _values(self, variable: xr.Variable, statistic: Statistic) -> Any:
        windows = self._windows_of(variable)
        cells = math.prod(windows.values())
        min_count = self._min_periods or cells
        if not (statistic.skipna is None or statistic.skipna or statistic.name in _ALWAYS_SKIPPING):
            min_count = max(min_count, cells)
        result_type = _result_type(variable.dtype, statistic, min_count)
        fields: dict[str, Any] = {
            "kernel": tuple(windows.values()),
            "stride": 1,
            "padding": [
                (window // 2, (window - 1) // 2) if self._center[dim] else (window - 1, 0)
                for dim, window in windows.items()
            ],
            "axes": variable.get_axis_num(tuple(windows)),
        }
        if statistic.keeps_type:  # The fill value has to be NaN.
            variable = variable.astype(result_type, copy=False)
        fits = all(window <= variable.sizes[dim] for dim, window in windows.items())
        if statistic.name == "count":
            variable = variable.notnull()
            fields |= {"missing": False, "min_count": min_count, "fill_value": np.nan}
        elif variable.dtype.kind != "f":
            fields["min_count"] = min_count
        elif min_count == cells and fits:
            # Letting NaN spread gives the same result as counting the valid cells, and is quicker.
            # Such padding takes memory, so it is not for a window that is longer than its axis.
            fields |= {"pad_mode": "constant", "pad_value": np.nan}
        else:
            fields |= {"missing": np.nan, "min_count": min_count}
        if variable.size == 0:  # The engine would refuse an axis on which no window fits.
            return variable.data.astype(result_type)
        return pooled(variable.data, statistic, result_type, **fields)


def _result_type(dtype: np.dtype[Any], statistic: Statistic, min_count: int) -> np.dtype[Any]:
    """That of xarray without bottleneck and numbagg, which each have their own."""
    name = statistic.name
    if name in ("count", "quantile") or (name in ("sum", "mean") and dtype.kind != "f"):
        return np.dtype(np.float64)
    if name == "mode" and min_count == 1:  # Labels stay integers, since no window gives NaN.
        return dtype.newbyteorder("=")
    return type_with_nan(dtype)
