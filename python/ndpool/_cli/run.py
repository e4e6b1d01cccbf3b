"""Pool an array, an image, a raster or a dataset."""

import argparse
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import Spec, pool
from . import files, run_dataset, tiled
from .atomic import check_apart, replace_files
from .burn_config import add_config_options, config_keywords
from .dimensions import by_position, check_names, named_axes
from .formats import geotiff
from .formats.contents import Contents
from .formats.ome_zarr import axis_types
from .jobs import make_job
from .masks import add_mask_options, read_masks
from .memory import add_memory_option
from .messages import CommandError, report, summary
from .spec_options import add_spec_options, spec_keywords

IMAGE_AXES = (0, 1)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        type=Path,
        metavar="IN",
        help="a .npy, TIFF, NetCDF or image file, a Zarr folder, or an array as in in.h5:/raw",
    )
    parser.add_argument("output", type=Path, metavar="OUT", help="its extension sets the format")
    parser.add_argument(
        "--indices", type=Path, metavar="FILE", help="for max and min: a .npy for the indices"
    )
    add_memory_option(parser)
    add_spec_options(parser, has_names=True)
    add_mask_options(parser, "Each is an array or an image, named as IN is, that broadcasts to IN.")
    add_config_options(parser)


def execute(arguments: argparse.Namespace) -> None:
    destinations = [path for path in (arguments.output, arguments.indices) if path is not None]
    check_apart(dict(zip(("OUT", "--indices"), destinations, strict=False)))
    with ExitStack() as resources:
        dataset = files.read_dataset(arguments.input, arguments.output, resources)
        for path in destinations:
            files.check_destination(path, writes_group=dataset is not None)
            files.check_spares(path, arguments.input)
        if arguments.indices and (dataset or files.names_netcdf(arguments.indices)):
            raise CommandError("--indices is for one array; name it in IN, and write .npy or .zarr")
        if dataset is None:
            lines = [_run_array(arguments, destinations, resources)]
        else:
            keywords, masks = _keywords(arguments, is_image=True), read_masks(arguments, resources)
            notes = run_dataset.run(dataset, keywords, masks, arguments.output, arguments.memory)
            lines = [f"{arguments.input} -> {arguments.output}", *(f"  {each}" for each in notes)]
    report(lines)


def _run_array(
    arguments: argparse.Namespace, destinations: list[Path], resources: ExitStack
) -> str:
    source = files.read(arguments.input, resources)
    mask_files = read_masks(arguments, resources)
    keywords = _keywords(arguments, is_image=source.is_image)
    check_names(named_axes(keywords) or (), source.dims)
    keywords = by_position(keywords, source.dims)
    if "axes" not in keywords:
        keywords["axes"] = _default_axes(
            source, keywords.get("kernel", keywords.get("output_size"))
        )
    keywords["return_indices"] = arguments.indices is not None
    spec = Spec(**keywords)
    is_picture = files.names_image(arguments.output) and not files.names_tiff(arguments.output)
    # The codes of a palette have no order and no mean, so a picture gets their colours pooled.
    if is_picture and spec.op != "mode":
        source = geotiff.in_colour(source)
    # A GeoTIFF keeps its scale and offset, and a picture shows the samples as they are stored.
    may_stay_packed = source.raster is not None and files.names_image(arguments.output)
    job = make_job(source, spec, mask_files.aligned(source), may_stay_packed=may_stay_packed)
    if tiled.is_needed(job, destinations, arguments.memory):
        tiled.run(job, destinations, arguments.memory)
    else:
        pooled = pool(job.array, job.spec, **job.masks._asdict())
        results = zip(destinations, pooled if spec.return_indices else (pooled,), strict=True)
        replace_files(
            {path: files.writer(path, replace(job.result, array=each)) for path, each in results}
        )
    return (
        f"{summary(arguments.input, source.array)} -> {summary(arguments.output, job.result.array)}"
    )


def _keywords(arguments: argparse.Namespace, *, is_image: bool) -> dict[str, Any]:
    configured = config_keywords(arguments, is_image=is_image)
    keywords = configured or {"op": "max", **spec_keywords(arguments)}
    if keywords.get("kernel", keywords.get("output_size")) is None:
        raise CommandError("no window is given; add --kernel 2, --output-size 7 or --global")
    return keywords


def _default_axes(source: Contents, size: object) -> tuple[int, ...] | None:
    if source.is_image:
        return IMAGE_AXES
    if source.is_stack and source.dims:
        space = [axis for axis, each in enumerate(axis_types(source.dims)) if each == "space"]
        if not isinstance(size, tuple):
            return tuple(space)
        return tuple(space[-len(size) :]) if len(size) <= len(space) else None
    if source.array.ndim == 1 and isinstance(size, int):
        return (0,)
    if source.array.ndim == 2 and isinstance(size, int):
        raise CommandError(
            f"the input's shape {source.array.shape} may be a plane or rows of signals; "
            "add --axes 0,1 to pool both axes, or --axes 1 to pool along each row"
        )
    return None
