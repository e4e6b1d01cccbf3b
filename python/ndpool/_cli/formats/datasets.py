"""NetCDF files and Zarr groups whose arrays share named dimensions. xarray opens them."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..messages import CommandError, import_extra, reason, unreadable
from . import cf, zarr_store
from .contents import Contents, Spacing
from .lazy import LazyArray, sliceable

NETCDF_STARTS = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
NETCDF_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")
LIBRARY_BYTES = 104 << 20
# Values and attributes stay as they are stored, so that what is not pooled is copied exactly.
_AS_STORED = dict.fromkeys(
    ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords", "cache"), False
)


@dataclass(frozen=True)
class Dataset:
    variables: Mapping[str, Any]
    attributes: Mapping[str, Any]
    unlimited_dims: set[str]
    # None for NetCDF.
    zarr_format: int | None
    # The names of the groups within it, which are not read.
    groups: Sequence[str] = ()

    def named_in(self, *attributes: str) -> set[str]:
        """The words of these attributes, wherever they stand."""
        owners = [self.attributes, *(each.attrs for each in self.variables.values())]
        return {word for owner in owners for word in _words(owner, *attributes)}

    def bounds(self) -> set[str]:
        return self.named_in("bounds", "climatology")

    def coordinates(self) -> set[str]:
        dims = {dim for each in self.variables.values() for dim in each.dims}
        return (dims | self.named_in("coordinates")) & set(self.variables)

    def data_variables(self) -> list[str]:
        others = self.coordinates() | self.bounds()
        return [name for name, each in self.variables.items() if each.ndim and name not in others]

    def only(self, name: str) -> "Dataset":
        """One variable, with those that describe it."""
        wanted = {name, *self.variables[name].dims}
        wanted |= _words(self.variables[name].attrs, "coordinates", "grid_mapping")
        for each in wanted & set(self.variables):
            wanted |= _words(self.variables[each].attrs, "bounds", "climatology")
        kept = {key: each for key, each in self.variables.items() if key in wanted}
        unlimited = self.unlimited_dims & set(self.variables[name].dims)
        return replace(self, variables=kept, unlimited_dims=unlimited, groups=())

    def contents(self, name: str) -> Contents:
        variable = self.variables[name]
        attributes = dict(variable.attrs)
        if name in self.coordinates():
            # Longitudes often run to 360 under a stated range of 180, and every reader takes them.
            attributes = {
                key: each for key, each in attributes.items() if not key.startswith("valid_")
            }
        chunks = [variable.encoding.get("preferred_chunks", {}).get(dim) for dim in variable.dims]
        wrap = sliceable if self.zarr_format is None else zarr_store.lazy
        stored = wrap(variable, chunks if all(chunks) else None, LIBRARY_BYTES)
        has_default = self.zarr_format is None and "_FillValue" not in variable.attrs
        try:
            decoded = cf.decode(stored, attributes, _unwritten(stored) if has_default else None)
        except CommandError as error:
            raise CommandError(f"{name}: {error}") from error
        spacing = {dim: each for dim in variable.dims if (each := self._spacing(dim))}
        return replace(decoded, dims=variable.dims, spacing=spacing, is_placed=True)

    def _spacing(self, dim: str) -> Spacing | None:
        coordinate = self.variables.get(dim)
        if coordinate is None or coordinate.dims != (dim,) or coordinate.dtype.kind not in "fiu":
            return None
        if coordinate.size < 2 or {"scale_factor", "add_offset"} & set(coordinate.attrs):
            return None
        values = coordinate.values.astype(np.float64)
        step = (values[-1] - values[0]) / (values.size - 1)
        is_even = step != 0 and np.allclose(np.diff(values), step, rtol=0.01, atol=0)
        return Spacing(values[0], step) if is_even else None


def _unwritten(stored: LazyArray) -> Any:
    """What NetCDF puts into cells that are masked or never written, where no `_FillValue` is given.

    In bytes and unsigned integers that is a common value. Other integers are searched for it, since
    xarray would read them as floats if OUT declared it for nothing.
    """
    default = netcdf_library().default_fillvals.get(stored.dtype.str[1:])
    if stored.dtype.kind == "f":
        return default
    if stored.dtype.kind != "i" or stored.dtype.itemsize == 1:
        return None
    try:
        is_held = any((stored.read(part) == default).any() for part in stored.parts())
    except (OSError, RuntimeError) as error:
        raise CommandError(unreadable(error, "it is damaged")) from error
    return default if is_held else None


def _words(attributes: Mapping[str, Any], *names: str) -> set[str]:
    return {word.rstrip(":") for name in names for word in str(attributes.get(name, "")).split()}


def xarray_library(is_netcdf: bool) -> Any:
    if is_netcdf:
        netcdf_library()
        return import_extra("xarray", "netcdf", "a NetCDF file")
    return import_extra("xarray", "xarray", "a Zarr dataset")


def netcdf_library() -> Any:
    netcdf4 = import_extra("netCDF4", "netcdf", "a NetCDF file")
    # Tiles are made of whole chunks, and each variable would keep a large cache of its own.
    netcdf4.set_chunk_cache(1 << 20)
    return netcdf4


def _wrap(opened: Any, zarr_format: int | None) -> Dataset:
    attributes = {
        name: each for name, each in opened.attrs.items() if name != zarr_store.OWN_ARRAYS
    }
    unlimited = opened.encoding.get("unlimited_dims", set())
    return Dataset(dict(opened.variables), attributes, unlimited, zarr_format)


def open_zarr(path: Path, resources: ExitStack) -> Dataset:
    xarray, store = xarray_library(is_netcdf=False), zarr_store.store(path, read_only=True)
    try:
        opened = xarray.open_dataset(store, engine="zarr", consolidated=False, **_AS_STORED)
    except Exception as error:  # xarray passes on the errors of Zarr's parsers and codecs.
        raise CommandError(f"xarray cannot open it ({reason(error)})") from error
    group = zarr_store.open_node(path)
    dataset = _wrap(resources.enter_context(opened), group.metadata.zarr_format)
    for name, variable in dataset.variables.items():
        if zarr_store.missing_value(group[name], group) is None:
            variable.attrs.pop("_FillValue", None)
    return replace(dataset, groups=sorted(group.group_keys()))


def open_netcdf(path: Path, member: str | None, resources: ExitStack) -> tuple[Dataset, str | None]:
    """The group that `member` names, or the one that holds the variable that it names, with that
    variable's name."""
    xarray = xarray_library(is_netcdf=True)
    try:
        with netcdf_library().Dataset(path.absolute()) as file:
            _check_length(file, path)
            group, name = _find(file, path, member)
    except OSError as error:
        problem = "it is truncated or damaged, or another program is writing it"
        raise CommandError(unreadable(error, problem)) from error
    try:
        opened = xarray.open_dataset(path.absolute(), engine="netcdf4", group=group, **_AS_STORED)
    except (OSError, RuntimeError, ValueError) as error:
        raise CommandError(f"xarray cannot open it ({reason(error)})") from error
    return _wrap(resources.enter_context(opened), None), name


def _check_length(file: Any, path: Path) -> None:
    """In the classic formats, NetCDF reads zeros past the end of a file."""
    if file.data_model.startswith("NETCDF3"):
        needed = sum(each.size * each.dtype.itemsize for each in file.variables.values())
        if path.stat().st_size < needed:
            raise CommandError(f"it is truncated: its variables take {needed:,} bytes")


def _find(file: Any, path: Path, member: str | None) -> tuple[str, str | None]:
    if member is None and file.groups:
        raise CommandError(
            f"it has groups; name one, as in {path}:/{next(iter(file.groups))}, "
            f"or {path}:/ for the variables outside them"
        )
    try:
        node = file if member in (None, "/") else file[member]
    except LookupError:
        held = ", ".join([*file.variables, *file.groups])
        raise CommandError(f"it has no variable {member}; it holds {held}") from None
    return (
        (node.group().path, node.name)
        if isinstance(node, netcdf_library().Variable)
        else (node.path, None)
    )


def only_variable(dataset: Dataset, example: str) -> str:
    """`example` is what stands before a variable's name on the command line."""
    names = dataset.data_variables()
    if len(names) != 1:
        fix = f"; name one, as in {example}{names[0]}" if names else ""
        raise CommandError(f"it has {len(names)} variables, and one array is needed{fix}")
    return names[0]
