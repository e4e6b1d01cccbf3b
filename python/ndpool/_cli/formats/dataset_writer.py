"""Writes a dataset as a NetCDF file or a Zarr group, its large variables a region at a time."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray

from ..._regions import Region
from .. import atomic
from ..messages import reason
from . import zarr_store
from .contents import Contents, ZarrLayout
from .datasets import Dataset, netcdf_library, xarray_library

# Makes a variable like the given one, in chunks of the given shape, and returns its writer.
AddVariable: TypeAlias = Callable[[str, Contents, Sequence[int]], Any]


def _skeleton(dataset: Dataset, is_netcdf: bool) -> Any:
    """xarray's form of it, without IN's chunks and codecs, which may not suit OUT."""
    xarray, convert = xarray_library(is_netcdf), _for_netcdf if is_netcdf else dict
    variables = {}
    for name, each in dataset.variables.items():
        # xarray would give NaN as the fill value to floats that have none.
        encoding = {} if "_FillValue" in each.attrs else {"_FillValue": None}
        variables[name] = xarray.Variable(each.dims, each.values, convert(each.attrs), encoding)
    return xarray.Dataset(variables, attrs=convert(dataset.attributes))


def _for_netcdf(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Zarr's attributes are any JSON, and NetCDF's only text and numbers."""

    def is_plain(value: Any) -> bool:
        kinds = set(map(type, value)) if isinstance(value, list) else {type(value)}
        return kinds == {str} or not (kinds & {dict, list, bool, type(None), str})

    return {name: each if is_plain(each) else json.dumps(each) for name, each in attributes.items()}


@contextmanager
def open_zarr(draft: Path, dataset: Dataset, names: Sequence[str]) -> Iterator[AddVariable]:
    """Writes `dataset`, to which the variables with these `names` are then to be added."""
    zarr_format = dataset.zarr_format or 3
    skeleton = _skeleton(dataset, is_netcdf=False)
    skeleton.attrs[zarr_store.OWN_ARRAYS] = [*dataset.variables, *names]
    with atomic.uninterrupted():
        store = zarr_store.store(draft)
        skeleton.to_zarr(store, mode="w-", zarr_format=zarr_format, consolidated=False)

    def add(name: str, result: Contents, chunks: Sequence[int]) -> zarr_store.Writer:
        result = replace(result, zarr=ZarrLayout(zarr_format, None))
        return zarr_store.Writer(zarr_store.create_array(draft / name, result, chunks))

    yield add
    with atomic.uninterrupted():
        zarr_store.library().consolidate_metadata(store)


class _NetcdfWriter:
    def __init__(self, file: Any, name: str, result: Contents, chunks: Sequence[int]) -> None:
        model, dims = result.array, result.dims or ()
        for dim, length in zip(dims, model.shape, strict=True):
            if dim not in file.dimensions:
                file.createDimension(dim, length)
        # NetCDF has neither bools nor 16-bit floats. xarray marks its bools with an attribute.
        self.dtype = {"bool": "int8", "float16": "float32"}.get(model.dtype.name, model.dtype.name)
        marks = {"dtype": "bool"} if model.dtype == bool else {}
        self.variable = file.createVariable(
            name,
            self.dtype,
            dims,
            "zlib",
            complevel=1,
            chunksizes=chunks if model.size else None,
            fill_value=result.missing,
        )
        self.variable.set_auto_maskandscale(False)
        self.variable.setncatts(_for_netcdf(result.attributes) | marks)

    def write(self, region: Region, values: NDArray[Any]) -> None:
        self.variable[region] = values.astype(self.dtype, copy=False)


@contextmanager
def open_netcdf(draft: Path, dataset: Dataset) -> Iterator[AddVariable]:
    """xarray writes only whole variables, so NetCDF's own library adds those that come in tiles."""
    skeleton = _skeleton(dataset, is_netcdf=True)
    try:
        unlimited = dataset.unlimited_dims & set(skeleton.dims)
        skeleton.to_netcdf(draft, engine="netcdf4", unlimited_dims=unlimited)
        with netcdf_library().Dataset(draft, "a") as file:
            for dim in dataset.unlimited_dims - unlimited:
                file.createDimension(dim, None)
            yield lambda name, result, chunks: _NetcdfWriter(file, name, result, chunks)
    except RuntimeError as error:
        raise OSError(f"{reason(error)}; is the disk full?") from error
