"""The statistics that coarsening and rolling share, and their results' types."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from .._array_likes import MAX_RANK, is_dask_array
from .._core import Spec
from .._pool import pool

Labelled: TypeAlias = xr.DataArray | xr.Dataset

_OPS = {"mean": "avg", "count": "sum"}


@dataclass(frozen=True)
class Statistic:
    name: str
    skipna: bool | None = None
    min_count: int | None = None
    # Those that `Spec` and xarray have under the same name.
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def op(self) -> str:
        return _OPS.get(self.name, self.name)

    @property
    def keeps_type(self) -> bool:
        """Whether the engine gives it in the input's type alone."""
        return self.name in ("max", "min", "mode")

    def keywords(self) -> dict[str, Any]:
        """For xarray's method of the same name."""
        given = {"skipna": self.skipna, "min_count": self.min_count}
        return {key: value for key, value in given.items() if value is not None} | self.parameters


def type_with_nan(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """What xarray converts to when it needs NaN. Bools become float64, not objects."""
    if dtype.kind == "f":
        return dtype.newbyteorder("=")
    return np.dtype(np.float32 if dtype.kind != "b" and dtype.itemsize <= 2 else np.float64)


def readable(name: Hashable, variable: xr.Variable, statistic: Statistic) -> xr.Variable | None:
    """The values for the engine, or None if xarray has to compute the statistic."""
    data = variable.data  # For a variable in a file, each such access may read it again.
    chunk = data._meta if is_dask_array(data) else data
    if not isinstance(variable.dtype, np.dtype) or variable.dtype.kind not in "biuf":
        reason = f"has the type {variable.dtype}"
    elif type(chunk) not in (np.ndarray, np.memmap):
        reason = f"holds a {type(chunk).__name__}"
    elif variable.dtype.itemsize > 8 or variable.ndim > MAX_RANK:
        reason = f"has {variable.ndim} dimensions of {variable.dtype}"
    else:
        return xr.Variable(variable.dims, data)
    if statistic.name in ("quantile", "mode"):
        raise TypeError(
            f"{'the array' if name is None else repr(name)} {reason}, but the {statistic.name} "
            f"takes NumPy or Dask arrays of real numbers, with up to {MAX_RANK} dimensions; "
            "convert it or drop it"
        )
    return None


def pooled(data: Any, statistic: Statistic, result_type: np.dtype[Any], **fields: Any) -> Any:
    """`fields` are those of a `Spec`, with an entry in each sequence for each of its `axes`."""
    if not statistic.keeps_type and result_type.kind == "f" and result_type != data.dtype:
        fields["dtype"] = "float32" if result_type.itemsize <= 4 else "float64"
    result = pool(data, Spec(statistic.op, **fields, **statistic.parameters))
    return result.astype(result_type, copy=False)


class Windowed(ABC):
    """Windows over a DataArray or a Dataset. Each statistic returns an object of that kind.

    keep_attrs: whether the result has the attributes. None follows `xarray.set_options`.
    skipna: False lets a NaN spread to the results of its windows.
    """

    def __init__(self, labelled: Labelled, windows: dict[Hashable, int]) -> None:
        self._labelled, self._windows = labelled, windows

    def __repr__(self) -> str:
        return f"<ndpool {type(self).__name__.lower()} {self._windows}>"

    def mean(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Any:
        """The mean of each window."""
        return self._reduce(Statistic("mean", skipna), keep_attrs)

    def sum(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Any:
        """The sum of each window."""
        return self._reduce(Statistic("sum", skipna), keep_attrs)

    def min(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Any:
        """The smallest value in each window."""
        return self._reduce(Statistic("min", skipna), keep_attrs)

    def max(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Any:
        """The largest value in each window."""
        return self._reduce(Statistic("max", skipna), keep_attrs)

    def var(
        self, keep_attrs: bool | None = None, *, skipna: bool | None = None, ddof: int = 0
    ) -> Any:
        """The variance of each window. It divides by `ddof` fewer than the window's values."""
        return self._reduce(Statistic("var", skipna, parameters={"ddof": ddof}), keep_attrs)

    def std(
        self, keep_attrs: bool | None = None, *, skipna: bool | None = None, ddof: int = 0
    ) -> Any:
        """The square root of `var`."""
        return self._reduce(Statistic("std", skipna, parameters={"ddof": ddof}), keep_attrs)

    def median(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Any:
        """The median of each window. An even number of values gives the mean of the middle two."""
        return self._reduce(Statistic("median", skipna), keep_attrs)

    def mode(self, keep_attrs: bool | None = None, *, skipna: bool | None = None) -> Any:
        """The commonest value in each window, and among ties the smallest."""
        return self._reduce(Statistic("mode", skipna), keep_attrs)

    def count(self, keep_attrs: bool | None = None) -> Any:
        """The number of values in each window that are not NaN."""
        return self._reduce(Statistic("count"), keep_attrs)

    def quantile(
        self,
        q: float | Sequence[float],
        *,
        method: str = "linear",
        keep_attrs: bool | None = None,
        skipna: bool | None = None,
    ) -> Any:
        """The quantile of each window, in float64. See `ndpool.quantile_pool` for `method`.

        `q` becomes the coordinate "quantile", and a sequence also a first dimension of that name.
        """
        levels = np.asarray(q)
        if levels.ndim > 1 or levels.size == 0:
            raise ValueError(f"q is {q!r}; use a number from 0 to 1, or a sequence of them")
        results = [
            self._reduce(
                Statistic("quantile", skipna, parameters={"q": level, "method": method}), keep_attrs
            )
            for level in levels.ravel().tolist()
        ]
        result = self._stacked(results) if levels.ndim else results[0]
        return result.assign_coords(quantile=levels.astype(np.float64))

    def _windows_of(self, variable: xr.Variable) -> dict[Hashable, int]:
        return {dim: self._windows[dim] for dim in variable.dims if dim in self._windows}

    def _stacked(self, results: list[Any]) -> Any:
        """A Dataset's variables that have no window get no new dimension."""
        options: dict[str, Any] = {"coords": "minimal", "compat": "override", "join": "override"}
        if isinstance(self._labelled, xr.Dataset):
            variables = self._labelled.data_vars.items()
            options["data_vars"] = [name for name, v in variables if self._windows_of(v.variable)]
        return xr.concat(results, "quantile", **options)

    def _reduce(self, statistic: Statistic, keep_attrs: bool | None) -> Any:
        if keep_attrs is None:
            keep_attrs = xr.get_options()["keep_attrs"] is not False  # type: ignore[no-untyped-call]
        return self._labelled_result(statistic, keep_attrs)

    @abstractmethod
    def _labelled_result(self, statistic: Statistic, keep_attrs: bool) -> Labelled: ...
