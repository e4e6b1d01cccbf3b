"""Importing this module gives each DataArray and Dataset the accessor `ndpool`.

>>> import xarray as xr
>>> import ndpool.xarray
>>> rain = xr.DataArray([1.0, 3.0, float("nan"), 7.0], dims="time")
>>> rain.ndpool.coarsen(time=2).mean().values
array([2., 7.])
>>> rain.ndpool.rolling(time=2, min_periods=1).max().values
array([1., 3., 3., 7.])
"""

try:
    import xarray as _xarray
except ImportError as error:
    raise ImportError(
        "ndpool.xarray needs the module xarray; install it with: pip install 'ndpool[xarray]'"
    ) from error

from ._accessor import Accessor as _Accessor

_xarray.register_dataarray_accessor("ndpool")(_Accessor)  # type: ignore[no-untyped-call]
_xarray.register_dataset_accessor("ndpool")(_Accessor)  # type: ignore[no-untyped-call]

__all__: list[str] = []
