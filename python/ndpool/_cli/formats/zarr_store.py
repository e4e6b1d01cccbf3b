"""Zarr arrays in folders."""

import base64
import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._regions import Region, tiles, within
from .. import atomic
from ..messages import CommandError, import_extra, unreadable
from . import cf, ome_zarr
from .contents import Contents, ZarrLayout, as_element
from .lazy import LazyArray, sliceable

METADATA = ("zarr.json", ".zarray", ".zgroup")
LIBRARY_BYTES = 40 << 20
# A group that ndpool has written lists its arrays under this attribute.
OWN_ARRAYS = "ndpool_arrays"
# Format 2 has no field for axis names, so xarray keeps them in an attribute.
_DIMENSIONS = "_ARRAY_DIMENSIONS"


def library() -> Any:
    return import_extra("zarr", "zarr", "a Zarr array")


def names_zarr(path: Path) -> bool:
    return path.suffix.lower() == ".zarr"


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in METADATA)


def store(path: Path, *, read_only: bool = False) -> Any:
    # Given as a string, a name with "::" in it would be taken for a URL.
    return library().storage.LocalStore(path, read_only=read_only)


def open_node(path: Path) -> Any:
    """An array or a group."""
    zarr = library()
    try:
        node = zarr.open(store(path, read_only=True), mode="r")
        if is_group(node):
            list(node.keys())
    except Exception as error:  # Damaged metadata fails in any of several parsers.
        raise CommandError(unreadable(error, "its Zarr metadata is damaged")) from error
    return node


def is_group(node: Any) -> bool:
    return isinstance(node, library().Group)


def dims_of(array: Any) -> tuple[str, ...] | None:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get(_DIMENSIONS, ())
    is_named = isinstance(names, list | tuple) and all(isinstance(each, str) for each in names)
    return tuple(names) if is_named and len(names) == array.ndim else None


def is_dataset(node: Any) -> bool:
    """Whether it is a group that xarray can open."""
    if not is_group(node) or ome_zarr.image_in(node.attrs):
        return False
    arrays = list(node.array_values())
    return bool(arrays) and all(dims_of(each) is not None for each in arrays)


def parent_of(path: Path) -> Any:
    """The group that holds the array at `path`, if there is one that can be read."""
    folder = path.resolve().parent
    with suppress(CommandError):
        if is_zarr(folder):
            return open_node(folder)
    return None


def read(path: Path) -> Contents:
    """An array, or the full resolution of an OME-Zarr image."""
    node = open_node(path)
    if is_group(node):
        if (image := ome_zarr.image_in(node.attrs)) is None:
            names = sorted(node.keys())
            example = f", such as {path / names[0]}" if names else ""
            raise CommandError(f"it is a Zarr group; name one array in it{example}")
        name = ome_zarr.first_level(image)
        level = ome_zarr.describe(_level(open_node(path / name)), node.attrs, name)
        return replace(level, is_stack=True)
    parent = parent_of(path)
    # Some writers put each level of an image in a group of its own.
    for depth, group in enumerate((parent, parent_of(path.resolve().parent)), 1):
        if group is not None and ome_zarr.image_in(group.attrs):
            name = "/".join(path.resolve().parts[-depth:])
            return ome_zarr.describe(_level(node), group.attrs, name)
    plain = _plain(node)
    attributes = {name: each for name, each in node.attrs.items() if name != _DIMENSIONS}
    attributes["_FillValue"] = missing_value(node, parent)
    attributes = {name: each for name, each in attributes.items() if each is not None}
    # Outside the CF conventions, `scale_factor` says how much a pyramid's level has shrunk.
    is_cf = plain.dims or {"_FillValue", "missing_value", "add_offset"} & set(attributes)
    if np.size(attributes.get("scale_factor", 1)) > 1:
        del attributes["scale_factor"]
    decoded = cf.decode(plain.array, attributes if is_cf else {})
    # Outside a dataset an attribute may be a scale or an offset, which pooling would make wrong.
    is_variable = plain.dims and (parent is not None or decoded.missing is not None)
    kept = decoded.attributes if is_variable else {}
    return replace(decoded, dims=plain.dims, zarr=plain.zarr, attributes=kept)


def missing_value(array: Any, group: Any) -> Any:
    """The `_FillValue` that xarray finds for an array in `group`, or None."""
    value = array.attrs.get("_FillValue")
    if isinstance(value, str):
        # xarray stores a float as the Base64 of its eight bytes.
        with suppress(ValueError, struct.error):
            (value,) = struct.unpack("<d", base64.b64decode(value))
    if value is not None or array.metadata.zarr_format != 2 or _DIMENSIONS not in array.attrs:
        return value
    if array.metadata.fill_value != 0:
        return array.metadata.fill_value
    # Zarr gives 0 by default. It was chosen only if the coordinates have another, as xarray's do.
    names = set(dims_of(array) or ()) & set(group.array_keys()) if is_group(group) else ()
    is_chosen = any(group[name].metadata.fill_value != 0 for name in names)
    return array.metadata.fill_value if is_chosen else None


def _level(array: Any) -> Contents:
    """In an image, `fill_value` is the background and not a hole."""
    missing = missing_value(array, None) if "_FillValue" in array.attrs else None
    return replace(_plain(array), missing=as_element(missing, array.dtype))


def _plain(array: Any) -> Contents:
    layout = ZarrLayout(array.metadata.zarr_format, array.metadata.fill_value)
    return Contents(lazy(array, array.chunks), dims=dims_of(array), zarr=layout)


def lazy(array: Any, chunks: Sequence[int] | None, library_bytes: int = LIBRARY_BYTES) -> LazyArray:
    """`array` is Zarr's, or another library's that reads through it."""
    unlimited = sliceable(array, chunks, library_bytes)

    def read_region(region: Region) -> NDArray[Any]:
        # Each chunk in flight holds its compressed and its decoded bytes.
        with library().config.set({"async.concurrency": 2, "threading.max_workers": 2}):
            return unlimited.read(region)

    return replace(unlimited, read=read_region)


def check_destination(path: Path, *, writes_group: bool) -> None:
    """Replacing a folder deletes what it holds, so it must be empty, an array or ndpool's own."""
    library()
    if not path.exists():
        atomic.check_replaceable(path)
        return
    if path.is_dir() and not any(path.iterdir()):
        return
    node = None
    with suppress(CommandError):
        node = open_node(path) if is_zarr(path) else None
    if node is not None and not is_group(node):
        return
    if node is None or not writes_group:
        problem = "it exists and is not a Zarr array"
    elif not isinstance(own := node.attrs.get(OWN_ARRAYS), list):
        problem = "it is a Zarr group that ndpool did not write"
    else:
        held = {each.name for each in path.iterdir() if not each.name.startswith(".")}
        if not (added := sorted(held - {*METADATA, *map(str, own)})):
            return
        problem = f"it holds {added[0]}, which ndpool did not write"
    raise CommandError(f"cannot write {path}: {problem}; give another name, or remove it")


def _as_json(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: each.tolist() if isinstance(each, np.ndarray | np.generic) else each
        for name, each in attributes.items()
    }


def declaring(missing: np.generic) -> dict[str, Any]:
    """The attribute that says which value is missing, as xarray writes it in format 3."""
    is_float = missing.dtype.kind == "f"
    stored = base64.b64encode(struct.pack("<d", missing)).decode() if is_float else missing.item()
    return {"_FillValue": stored}


def create_array(draft: Path, result: Contents, chunks: Sequence[int]) -> Any:
    """xarray takes the fill value of format 2, and the attribute `_FillValue` of format 3, for
    missing data."""
    model = result.array
    zarr_format, fill_value = result.zarr or (3, None)
    attributes = _as_json(result.attributes)
    if zarr_format == 2 and result.dims is not None:
        attributes[_DIMENSIONS] = list(result.dims)
    if result.missing is not None:
        fill_value = model.dtype.type(result.missing)
        if zarr_format == 3 or result.dims is None:
            attributes |= declaring(fill_value)
        elif fill_value == 0:  # Alone, it would be taken for Zarr's default.
            attributes["_FillValue"] = fill_value.item()
    with atomic.uninterrupted():
        return library().create_array(
            store(draft),
            shape=model.shape,
            dtype=model.dtype,
            chunks=tuple(chunks),
            fill_value=fill_value,
            zarr_format=zarr_format,
            dimension_names=result.dims if zarr_format == 3 else None,
            attributes=attributes,
            # Without a fill value, a chunk that is left out has no defined values.
            config={"write_empty_chunks": zarr_format == 2 and fill_value is None},
        )


class Writer:
    def __init__(self, array: Any) -> None:
        self.array = array

    def write(self, region: Region, values: NDArray[Any]) -> None:
        # Zarr writes on other threads, which would outlive an error or a signal and put files
        # back into a draft that has been removed. So only one chunk is ever in flight.
        for part in tiles(region, self.array.chunks, range(values.ndim)):
            with atomic.uninterrupted():
                self.array[part] = values[within(part, region)]
