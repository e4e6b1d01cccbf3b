"""The options `--where` and `--weights`, which name files."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import files


class Masks(NamedTuple):
    """Each is None, or an array as `files.read` gives it."""

    where: Any
    weights: Any

    def given(self) -> list[Any]:
        return [each for each in self if each is not None]


NO_MASKS = Masks(None, None)


def add_mask_options(parser: argparse.ArgumentParser, description: str) -> None:
    add = parser.add_argument_group("masks", description).add_argument
    add("--where", type=Path, metavar="FILE", help="bools: skip the cells where it is false")
    add("--weights", type=Path, metavar="FILE", help="for --op avg: each cell's weight")


def read_masks(arguments: argparse.Namespace, source: files.Contents | None = None) -> Masks:
    """If `source` is an image with channels, a plane applies to each of them."""
    has_channels = source is not None and source.is_image and source.array.ndim == 3

    def read(path: Path | None, *, is_where: bool) -> Any:
        if path is None:
            return None
        contents = files.read(path)
        # No image format holds bools.
        array = contents.array != 0 if is_where and contents.is_image else contents.array
        return np.asarray(array)[..., None] if has_channels and array.ndim == 2 else array

    return Masks(read(arguments.where, is_where=True), read(arguments.weights, is_where=False))
