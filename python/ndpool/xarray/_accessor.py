"""What `.ndpool` is on a DataArray or a Dataset."""

from collections.abc import Callable, Hashable, Mapping
from numbers import Integral
from typing import Any

from ._coarsen import Coarsen
from ._rolling import Rolling
from ._statistics import Labelled


class Accessor:
    """xarray's `coarsen` and `rolling`, computed by ndpool."""

    def __init__(self, labelled: Labelled) -> None:
        self._labelled = labelled

    def coarsen(
        self,
        dim: Mapping[Any, int] | None = None,
        boundary: str | Mapping[Any, str] = "exact",
        side: str | Mapping[Any, str] = "left",
        coord_func: str | Callable[..., Any] | Mapping[Any, str | Callable[..., Any]] = "mean",
        **window_kwargs: int,
    ) -> Coarsen:
        """Blocks that do not overlap. Call a statistic, such as `mean`, on the result.

        dim, window_kwargs: the length of a block along each dimension that is coarsened.
        boundary: if that does not divide the dimension, "exact" refuses it, "trim" drops the cells
            that are left over, and "pad" makes a partial block of them.
        side: "left" or "right", the end at which the blocks are whole.
        coord_func: how coordinates are coarsened: a function or its name, or one for each.

        >>> xr.DataArray([1, 5, 2], dims="x").ndpool.coarsen(x=2, boundary="pad").max().values
        array([5., 2.])
        """
        windows = self._windows(dim, window_kwargs, ValueError)
        return Coarsen(self._labelled, windows, boundary, side, coord_func)

    def rolling(
        self,
        dim: Mapping[Any, int] | None = None,
        min_periods: int | None = None,
        center: bool | Mapping[Any, bool] = False,
        **window_kwargs: int,
    ) -> Rolling:
        """A window at each cell. Call a statistic, such as `mean`, on the result.

        dim, window_kwargs: the window's length along each dimension that it rolls over.
        min_periods: a window with fewer values that are not NaN gives NaN. None means all.
        center: whether a window is centred on its cell or ends at it; or that for each dimension.

        >>> xr.DataArray([1, 5, 2], dims="x").ndpool.rolling(x=2).sum().values
        array([nan,  6.,  7.])
        """
        windows = self._windows(dim, window_kwargs, KeyError)
        return Rolling(self._labelled, windows, min_periods, center)

    def _windows(
        self, dim: Mapping[Any, int] | None, keywords: Mapping[Any, int], unknown: type[Exception]
    ) -> dict[Hashable, int]:
        """`unknown` is what xarray raises for a dimension that is not there."""
        if dim is not None and not isinstance(dim, Mapping):
            raise ValueError(f"dim is {dim!r}; pass a mapping, such as {{'time': 3}}, or time=3")
        if dim and keywords:
            raise ValueError(f"dim is {dim!r} and {keywords} are keywords; give windows in one way")
        windows, known = dim or keywords, tuple(self._labelled.dims)
        if not windows:
            raise ValueError(f"no window is given; give its length along one of {known}")
        for name, length in windows.items():
            if name not in known:
                raise unknown(f"the window's dimension {name!r} is not there; use one of {known}")
            if not isinstance(length, Integral):
                raise TypeError(f"the window along {name!r} is {length!r}; use an int")
            if length < 1:
                raise ValueError(f"the window along {name!r} is {length}; it must be at least 1")
        return {name: int(length) for name, length in windows.items()}
