"""Arrays in HDF5 files, which h5py reads."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..messages import CommandError, import_extra, reason
from . import cf
from .contents import STACK_DIMS, Contents, Spacing
from .lazy import sliceable

SIGNATURE = b"\x89HDF\r\n\x1a\n"
LIBRARY_BYTES = 24 << 20


def read(path: Path, member: str | None, resources: ExitStack) -> Contents:
    h5py = import_extra("h5py", "hdf5", "an HDF5 file")
    try:
        file = resources.enter_context(h5py.File(path, "r"))
    except BlockingIOError as error:
        raise CommandError("another program is writing it; close it there") from error
    except OSError as error:
        raise CommandError(f"it is truncated or damaged ({reason(error)})") from error
    dataset = _find(h5py, file, path, member)
    if dataset.shape is None:
        raise CommandError("it has no shape and no values; name another array")
    _check_sources(h5py, dataset, path)
    attributes = {
        name: dataset.attrs[name] for name in cf.STORAGE_ATTRIBUTES if name in dataset.attrs
    }
    if isinstance(flag := attributes.get("_Unsigned"), bytes):
        attributes["_Unsigned"] = flag.decode(errors="replace")
    contents = cf.decode(sliceable(dataset, dataset.chunks, LIBRARY_BYTES), attributes)
    names = [each.label or (Path(each[0].name).name if len(each) else "") for each in dataset.dims]
    dims = tuple(names) if all(names) else None
    contents = replace(contents, dims=dims, is_stack=dataset.ndim > 2)
    # Fiji and ilastik give the size of a voxel in this attribute, as z, y and x.
    sizes = np.ravel(dataset.attrs.get("element_size_um", ()))
    if sizes.shape != (3,) or sizes.dtype.kind not in "fiu" or dataset.ndim > len(STACK_DIMS):
        return contents
    steps = zip("zyx", sizes.tolist(), strict=True)
    spacing = {name: Spacing(0, step, "micrometer") for name, step in steps}
    return replace(contents, spacing=spacing)


def _find(h5py: Any, file: Any, path: Path, member: str | None) -> Any:
    """The array that `member` names, or the only one in the group that it names."""
    node = file.get(member or "/")
    if isinstance(node, h5py.Dataset):
        return node
    found: list[Any] = []
    group = node if isinstance(node, h5py.Group) else file
    group.visititems(lambda _, each: found.append(each) if isinstance(each, h5py.Dataset) else None)
    arrays = [each for each in found if each.shape and not each.is_scale]
    if len(arrays) == 1 and group is node:
        return arrays[0]
    problem = f"it holds {len(arrays)} arrays" if group is node else f"it has no array {member}"
    example = f"; name one, as in {path}:{arrays[0].name}" if arrays else ""
    raise CommandError(problem + example)


def _check_sources(h5py: Any, dataset: Any, path: Path) -> None:
    """Refuses an array that needs a filter or a file that is not here."""
    properties = dataset.id.get_create_plist()
    for number in range(properties.get_nfilters()):
        code = properties.get_filter(number)[0]
        if not h5py.h5z.filter_avail(code):
            raise CommandError(
                f"it is compressed with HDF5's filter {code}, which is not installed; "
                "set HDF5_PLUGIN_PATH to a folder that has it"
            )
    # HDF5 would read the fill value in place of a virtual array's missing part.
    for part in dataset.virtual_sources() if dataset.is_virtual else ():
        name = part.file_name
        if name != "." and "%" not in name and not (path.parent / name).exists():
            raise CommandError(f"a part of it lies in {name}, which is not there; put it back")
