"""Pool a .npy file, a Zarr array or an image."""

import argparse
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import Spec, pool
from .._core import fill_value_of
from . import files, tiled
from .atomic import check_apart, replace_files
from .burn_config import add_config_options, config_keywords
from .masks import NO_MASKS, Masks, add_mask_options, read_masks
from .messages import CommandError, discard_output, printable
from .spec_options import add_spec_options, spec_keywords

IMAGE_AXES = (0, 1)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IN", help="a .npy file, Zarr array or image")
    parser.add_argument("output", type=Path, metavar="OUT", help="its extension sets the format")
    parser.add_argument(
        "--indices", type=Path, metavar="FILE", help="for max and min: a .npy for the indices"
    )
    tiled.add_memory_option(parser)
    add_spec_options(parser)
    add_mask_options(parser, "Each is a .npy file, a Zarr array or an image that broadcasts to IN.")
    add_config_options(parser)


def execute(arguments: argparse.Namespace) -> None:
    destinations = [path for path in (arguments.output, arguments.indices) if path is not None]
    check_apart(dict(zip(("OUT", "--indices"), destinations, strict=False)))
    for path in destinations:
        files.check_destination(path)
    source = files.read(arguments.input)
    masks = read_masks(arguments, source)
    keywords = _keywords(arguments, source)
    spec = Spec(**keywords)
    shown = _summary(arguments.input, source.array)
    is_integer_image = source.is_image and source.array.dtype.kind != "f"
    if is_integer_image and spec.op in ("lp", "blend") and spec.dtype is None:
        # What is left is to store the result, which a window of one cell does in any format.
        source = replace(source, array=_pool_as_floats(source.array, keywords, masks))
        spec, masks = Spec("max", 1, axes=IMAGE_AXES), NO_MASKS
    if tiled.is_needed(source, spec, destinations, arguments.memory, masks):
        values = tiled.run(source, spec, destinations, arguments.memory, masks)
    else:
        pooled = pool(source.array, spec, **masks._asdict())
        results = pooled if spec.return_indices else (pooled,)
        values = results[0]
        replace_files(
            {
                path: files.writer(path, replace(source, array=result))
                for path, result in zip(destinations, results, strict=True)
            }
        )
    try:
        print(f"{shown} -> {_summary(arguments.output, values)}", flush=True)
    except OSError:  # OUT has been replaced, so the command has not failed.
        discard_output()


def _keywords(arguments: argparse.Namespace, source: files.Contents) -> dict[str, Any]:
    configured = config_keywords(arguments, is_image=source.is_image)
    keywords = configured or {"op": "max", **spec_keywords(arguments)}
    size = keywords.get("kernel", keywords.get("output_size"))
    if size is None:
        raise CommandError("no window is given; add --kernel 2, --output-size 7 or --global")
    if "axes" not in keywords:
        keywords["axes"] = _default_axes(source, size)
    return keywords | {"return_indices": arguments.indices is not None}


def _default_axes(source: files.Contents, size: object) -> tuple[int, ...] | None:
    if source.is_image:
        return IMAGE_AXES
    if source.array.ndim == 1 and isinstance(size, int):
        return (0,)
    if source.array.ndim == 2 and isinstance(size, int):
        raise CommandError(
            f"the input's shape {source.array.shape} may be a plane or rows of signals; "
            "add --axes 0,1 to pool both axes, or --axes 1 to pool along each row"
        )
    return None


def _pool_as_floats(pixels: NDArray[Any], keywords: dict[str, Any], masks: Masks) -> NDArray[Any]:
    """For the ops that take no integers. A blend stays within their range, and a norm does not."""
    spec = Spec(**keywords)
    arrays: dict[str, Any] = {
        name: each if each is None else np.asarray(each) for name, each in masks._asdict().items()
    }
    float_type = np.promote_types(pixels.dtype, np.float32)
    if spec.op == "lp":
        norms: NDArray[Any] = pool(pixels, Spec(**keywords, dtype=float_type), **arrays)
        return norms
    # This refuses values that the pixels' own type cannot hold.
    scalars = {name: getattr(spec, name) for name in ("missing", "fill_value", "pad_value")}
    pool(pixels[:1, :1], Spec("max", (1,), pad_mode="constant", **scalars))
    # Floats cannot tell all 64-bit integers apart, so NaN stands for both values in between.
    floats = pixels.astype(float_type)
    stand_ins: dict[str, Any] = {"fill_value": math.nan}
    if spec.missing is not None:
        stand_ins["missing"] = math.nan
        if not math.isnan(spec.missing):
            floats[pixels == int(spec.missing)] = math.nan
    blended = pool(floats, Spec(**keywords | stand_ins), **arrays)
    limits = np.iinfo(pixels.dtype)
    result = np.asarray(np.rint(np.nan_to_num(blended)).clip(limits.min, limits.max), pixels.dtype)
    if (fill_value := fill_value_of(spec, pixels.dtype, bool(masks.given()))) is not None:
        result[np.isnan(blended)] = int(fill_value)
    return result


def _summary(path: Path, array: NDArray[Any]) -> str:
    return f"{printable(str(path))} {array.dtype.name} {array.shape}"
