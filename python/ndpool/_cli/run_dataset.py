"""`ndpool run` on a dataset. Each variable is pooled along those named dimensions that it has."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import Spec
from .._regions import whole
from . import atomic, coordinates, files, tiled
from .dimensions import by_position, check_names, named_axes
from .formats import cf, dataset_writer, datasets
from .formats.contents import Contents, as_element, equal_to, unpacked
from .formats.datasets import Dataset
from .jobs import Job, make_job
from .masks import MaskFiles, Masks
from .messages import CommandError
from .operands import read_region
from .progress import progress_bar

_OP_KEYWORDS = ("p", "blend", "ddof", "q", "method", "dtype", "divisor_override", "fill_value")
_LONGITUDE_UNITS = ("degrees_east", "degree_east", "degrees_E", "degree_E", "degreesE", "degreeE")


def run(
    dataset: Dataset, keywords: Mapping[str, Any], masks: MaskFiles, output: Path, memory: int
) -> list[str]:
    """Returns a line for each variable that was pooled or left out."""
    sizes = {dim: n for each in dataset.variables.values() for dim, n in each.sizes.items()}
    pooled = named_axes(keywords)
    if pooled is None:
        raise CommandError(
            f"IN is a dataset with the dimensions {', '.join(sizes)}; name those to pool, as in "
            f"--kernel {','.join(f'{dim}=2' for dim in list(sizes)[-2:])} or --axes"
        )
    check_names(pooled, sizes)
    Spec(**by_position(keywords, pooled))  # Refuses a bad option before a variable gets the blame.
    moved = coordinates.moved_dims(keywords, sizes)
    data = dataset.data_variables()
    jobs: dict[str, Job] = {}
    others = {}
    notes = [f"{name} is left out, since it is a group" for name in dataset.groups]
    for name, variable in dataset.variables.items():
        with _naming(name):
            if not set(variable.dims) & (set(pooled) if name in data else moved):
                others[name] = _copy(variable)
            elif variable.dtype.kind not in "fiub":
                notes.append(f"{name} is left out, since it holds no real numbers")
            elif len(set(variable.dims)) < variable.ndim:
                notes.append(f"{name} is left out, since it has one dimension twice")
            elif name in data:
                jobs[name] = job = _job(dataset, name, keywords, masks, len(data) > 1)
                result = job.result.array
                own_op = f", by {job.spec.op}" if job.spec.op != keywords["op"] else ""
                notes.append(
                    f"{name} {variable.dtype.name} {variable.shape} -> "
                    f"{result.dtype.name} {result.shape}{own_op}"
                )
            elif name not in dataset.bounds() or variable.shape[1:] == (2,):
                others[name] = _pooled_coordinate(dataset, name, keywords, moved)
            else:
                notes.append(f"{name} is left out, since the corners of cells cannot be pooled")
    for variable in others.values():
        if variable.attrs.get("bounds") not in others:
            variable.attrs.pop("bounds", None)
    while True:
        try:
            _write(replace(dataset, variables=others), jobs, output, memory)
        except tiled.CollisionError as collision:
            jobs |= {name: collision.retried for name, job in jobs.items() if job is collision.job}
        else:
            return notes


@contextmanager
def _naming(variable: str) -> Iterator[None]:
    try:
        yield
    except (CommandError, TypeError, ValueError) as error:
        if str(error).startswith("cannot write"):
            raise
        raise CommandError(f"in the variable {variable}, {error}") from error


def _copy(variable: Any) -> Any:
    try:
        copied = variable.compute().copy(deep=False)
    except (OSError, RuntimeError) as error:
        raise CommandError(f"the values are damaged ({error})") from error
    # rioxarray repeats the grid in this attribute. Without it, readers use the coordinates.
    copied.attrs.pop("GeoTransform", None)
    return copied


def _job(
    dataset: Dataset,
    name: str,
    keywords: Mapping[str, Any],
    mask_files: MaskFiles,
    has_others: bool,
) -> Job:
    source = dataset.contents(name)
    own = by_position(keywords, source.dims)
    if as_element(own.get("missing"), dataset.variables[name].dtype) is None:
        own.pop("missing", None)  # It is meant for variables of another type.
    if has_others and (op := _own_op(dataset, name, own["op"])):
        own = {key: each for key, each in own.items() if key not in _OP_KEYWORDS} | {"op": op}
        mask_files = mask_files._replace(weights=None)
    elif source.array.dtype == bool and own["op"] in ("avg", "area", "lp", "median", "quantile"):
        own.setdefault("dtype", "float64")
    return make_job(source, Spec(**own), _masks_for(source, mask_files))


def _own_op(dataset: Dataset, name: str, op: str) -> str | None:
    """A variable that describes the others may not suit the op that they get."""
    if name in dataset.named_in("cell_measures"):
        if op == "area":
            raise CommandError(
                f"{name} measures the cells, and no sum takes parts of cells as --op area does; "
                "pool one variable, or use --op avg"
            )
        return "sum"
    variable = dataset.variables[name]
    stored = np.dtype(variable.encoding.get("dtype", variable.dtype))
    has_codes = {"flag_values", "flag_masks", "enum"} & {*variable.attrs, *(stored.metadata or ())}
    return "mode" if has_codes and op not in ("max", "min", "mode") else None


def _masks_for(source: Contents, mask_files: MaskFiles) -> Masks:
    for option, mask in zip(("--where", "--weights"), mask_files, strict=True):
        if (
            mask
            and not mask.is_image
            and (lacking := set(mask.dims or ()) - set(source.dims or ()))
        ):
            raise CommandError(
                f"there is no dimension {min(lacking)}, which {option} has; pool one variable, "
                "or give a mask with its dimensions"
            )
    return mask_files.aligned(source)


def _pooled_coordinate(
    dataset: Dataset, name: str, keywords: Mapping[str, Any], moved: set[str]
) -> Any:
    variable, source = dataset.variables[name], unpacked(dataset.contents(name))
    values = read_region("IN", source.array, whole(variable.shape))
    if source.missing is not None and (holes := equal_to(values, source.missing)).any():
        values = np.where(holes, np.nan, values)
    attributes = {
        key: each for key, each in variable.attrs.items() if key not in cf.STORAGE_ATTRIBUTES
    }
    if name in dataset.bounds():
        result = coordinates.bounds(values, variable.dims[0], keywords)
    elif (even := source.spacing.get(name)) and coordinates.keeps_even_grid(name, keywords):
        result = coordinates.on_even_grid(even, len(values), name, keywords)
    else:
        dims = [dim if dim in moved else "" for dim in variable.dims]
        is_longitude = str(attributes.get("units")) in _LONGITUDE_UNITS
        result = coordinates.centres(values, dims, keywords, is_longitude)
    return type(variable)(variable.dims, result, attributes)


def _write(others: Dataset, jobs: Mapping[str, Job], output: Path, memory: int) -> None:
    tiled.check_room(output, sum(job.result.array.nbytes for job in jobs.values()))
    tilings = {}
    for name, job in jobs.items():
        with _naming(name):
            tilings[name] = tiled.plan(job, memory, datasets.LIBRARY_BYTES, writes_chunks=True)
    cells = {name: np.prod(job.array.shape, dtype=float) + 1 for name, job in jobs.items()}
    with atomic.replacing([output]) as drafts, atomic.writing(output), progress_bar() as advance:
        if files.names_netcdf(output):
            opened = dataset_writer.open_netcdf(drafts[output], others)
        else:
            opened = dataset_writer.open_zarr(drafts[output], others, list(jobs))
        with opened as add:
            for name, job in jobs.items():
                writer = add(name, job.result, tilings[name].chunks)
                share = partial(_advance_by, advance, cells[name] / sum(cells.values()))
                with _naming(name):
                    tiled.pool_into(job, tilings[name], {output: writer}, share)


def _advance_by(advance: Callable[[float], None], share: float, part: float) -> None:
    advance(share * part)
