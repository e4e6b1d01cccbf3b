"""Write an array and its lower resolutions as an OME-Zarr image."""

import argparse
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from .. import Spec
from .._pyramid import first_windows
from . import files, pyramid_writer
from .declarations import honoured
from .dimensions import by_name, by_position, check_names, named_axes, names, or_names
from .formats import ome_zarr, zarr_store
from .formats.contents import STACK_DIMS, Contents
from .masks import add_mask_options, read_masks
from .memory import add_memory_option
from .messages import CommandError, report, summary
from .spec_options import add_statistic_options, op_help, sizes, spec_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="IN", help="one array or image, in any format that run reads")
    add("output", type=Path, metavar="OUT", help="a folder whose name ends in .zarr")
    add("--op", type=str.lower, default="avg", help=op_help("avg"))
    add("--levels", type=int, default=4, metavar="N", help="the levels besides IN (default: 4)")
    add(
        "--factor",
        type=by_name(sizes),
        default=2,
        metavar="SIZES",
        help="how much each level shrinks, as in 2, 1,2,2 or y=2,x=2 (default: 2)",
    )
    add("--axes", type=or_names(sizes), help="the pooled axes (default: z, y and x)")
    add(
        "--dims",
        type=names,
        metavar="NAMES",
        help="what IN's axes are, as in y,x,c (default: its own names, or the last of t,c,z,y,x)",
    )
    add_memory_option(parser)
    add_statistic_options(parser.add_argument_group("pooling"))
    add_mask_options(parser, "Each is an array or an image, named as IN is, that broadcasts to IN.")


def execute(arguments: argparse.Namespace) -> None:
    output = arguments.output
    if not zarr_store.names_zarr(output):
        raise CommandError(f"cannot write {output}: a pyramid is OME-Zarr; end it with .ome.zarr")
    files.check_destination(output, writes_group=True)
    files.check_spares(output, arguments.input)
    with ExitStack() as resources:
        given = files.read(arguments.input, resources)
        masks = read_masks(arguments, resources).aligned(given)
        source = _with_dims(given, arguments.dims)
        source, first, masks = honoured(source, _first_spec(arguments, source), masks)
        image = pyramid_writer.write(
            source, first, arguments.levels, masks, output, arguments.memory
        )
    lines = [f"{summary(arguments.input, given.array)} -> {output}"]
    for number, level in enumerate(image.levels):
        shape = tuple(level.shape[axis] for axis in ome_zarr.axis_order(image.dims))
        lines.append(f"  {number} {image.dtype.name} {shape}")
    report(lines)


def _with_dims(source: Contents, given: tuple[str, ...] | None) -> Contents:
    shape = source.array.shape
    if not 2 <= len(shape) <= len(STACK_DIMS):
        raise CommandError(f"IN has the shape {shape}, but an OME-Zarr image has 2 to 5 axes")
    if given and len(given) != len(shape):
        raise CommandError(
            f"--dims is {','.join(given)} but IN has the shape {shape}; name each of its axes"
        )
    dims = given or source.dims or STACK_DIMS[-len(shape) :]
    ome_zarr.axis_order(dims)  # Refuses axes that OME-Zarr cannot hold.
    renamed = dict(zip(source.dims or dims, dims, strict=True))
    spacing = {renamed[dim]: each for dim, each in source.spacing.items() if dim in renamed}
    return replace(source, dims=dims, spacing=spacing)


def _first_spec(arguments: argparse.Namespace, source: Contents) -> Spec:
    dims = source.dims or ()
    keywords = spec_keywords(arguments) | {"kernel": arguments.factor}
    check_names(named_axes(keywords) or (), dims)
    keywords = by_position(keywords, dims)
    factor = keywords.pop("kernel")
    space = tuple(axis for axis, each in enumerate(ome_zarr.axis_types(dims)) if each == "space")
    is_for_all = isinstance(factor, tuple) and len(factor) == len(dims)
    axes = keywords.pop("axes", None if is_for_all else space)
    return Spec(**keywords, **first_windows(factor, axes, len(dims)))
