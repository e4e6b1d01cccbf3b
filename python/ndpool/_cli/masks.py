"""The options `--where` and `--weights`, which name files."""

import argparse
import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import files
from .formats.contents import Contents, unpacked, with_holes_as
from .formats.lazy import LazyArray
from .formats.npy import as_lazy
from .messages import CommandError


class Masks(NamedTuple):
    """Each is None, a NumPy array or a `LazyArray`."""

    where: Any
    weights: Any

    def given(self) -> list[Any]:
        return [each for each in self if each is not None]


NO_MASKS = Masks(None, None)


class MaskFiles(NamedTuple):
    where: Contents | None
    weights: Contents | None

    def arrays(self) -> Masks:
        return Masks(*(each and each.array for each in self))

    def aligned(self, source: Contents) -> Masks:
        """The arrays, with their axes put where those of `source` are."""
        named = zip(("--where", "--weights"), self, strict=True)
        return Masks(*(each and _aligned(option, each, source) for option, each in named))


def add_mask_options(parser: argparse.ArgumentParser, description: str) -> None:
    add = parser.add_argument_group("masks", description).add_argument
    add("--where", type=Path, metavar="FILE", help="bools: skip the cells where it is false")
    add("--weights", type=Path, metavar="FILE", help="for --op avg: each cell's weight")


def read_masks(arguments: argparse.Namespace, resources: ExitStack) -> MaskFiles:
    where, weights = (
        path and _zero_where_missing(files.read(path, resources))
        for path in (arguments.where, arguments.weights)
    )
    # Images and NetCDF have no bools.
    if where and (where.is_image or where.dims) and where.array.dtype != bool:
        array = where.array
        is_lazy = isinstance(array, LazyArray)
        flags = array.converted(lambda values, _: values != 0, bool) if is_lazy else array != 0
        where = replace(where, array=flags)
    return MaskFiles(where, weights)


def _zero_where_missing(mask: Contents) -> Contents:
    mask = unpacked(mask)
    if mask.missing is None and mask.valid is None:
        return mask
    return replace(mask, array=with_holes_as(0, mask))


def _aligned(option: str, mask: Contents, source: Contents) -> Any:
    if mask.is_placed and source.is_placed:
        _check_same_grid(option, mask, source)
    if mask.dims and source.dims and set(mask.dims) <= set(source.dims):
        return _rearranged(
            mask.array, [mask.dims.index(dim) if dim in mask.dims else None for dim in source.dims]
        )
    if source.is_image and source.array.ndim == 3 and mask.array.ndim == 2:
        return _rearranged(mask.array, [0, 1, None])
    return mask.array


def _check_same_grid(option: str, mask: Contents, source: Contents) -> None:
    for dim in set(mask.spacing) & set(source.spacing):
        (first, step, _), (wanted, wanted_step, _) = mask.spacing[dim], source.spacing[dim]
        if abs(first - wanted) > abs(step) / 2 or not math.isclose(step, wanted_step, rel_tol=0.01):
            raise CommandError(
                f"{option} has {dim} from {first:g} in steps of {step:g}, but IN from {wanted:g} "
                f"in steps of {wanted_step:g}; put them on one grid"
            )


def _rearranged(array: Any, sources: Sequence[int | None]) -> Any:
    """An array in memory stays there."""
    lazy = as_lazy(array).rearranged(sources)
    return np.asarray(lazy) if type(array) is np.ndarray else lazy
