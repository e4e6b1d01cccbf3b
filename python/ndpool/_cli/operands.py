"""Reads the same region of IN and of its masks."""

from typing import Any, cast

from numpy.typing import NDArray

from .._regions import Region
from .._tiles import Operands, gather
from .formats.lazy import LazyArray
from .formats.npy import as_lazy
from .masks import Masks
from .messages import CommandError, unreadable

_ARGUMENTS = ("IN", "--where", "--weights")


def lazy_operands(array: Any, masks: Masks) -> dict[str, LazyArray]:
    """Those that are given, by the names of their arguments."""
    named = zip(_ARGUMENTS, (array, *masks), strict=True)
    return {name: as_lazy(each) for name, each in named if each is not None}


def read_region(name: str, array: LazyArray, region: Region) -> NDArray[Any]:
    try:
        return gather(array.read, array.shape, region)
    except (CommandError, MemoryError):
        raise
    except Exception as error:  # Each library and codec fails in its own way.
        problem = unreadable(error.__cause__ or error, "it is damaged")
        raise CommandError(f"cannot read {name}: {problem}") from error


def read_operands(arrays: dict[str, LazyArray], region: Region) -> Operands:
    parts = (
        read_region(name, arrays[name], region) if name in arrays else None for name in _ARGUMENTS
    )
    return cast(Operands, tuple(parts))


def bytes_per_cell(arrays: dict[str, LazyArray]) -> tuple[int, int]:
    """What the operands hold, and the most that reading one takes besides."""
    held = sum(each.dtype.itemsize for each in arrays.values())
    return held, max(each.temporary_bytes for each in arrays.values())
