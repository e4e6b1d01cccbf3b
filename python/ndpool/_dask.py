"""Pooling of Dask arrays. Each chunk of the result is computed from the region that it reads."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise, product
from math import isnan, prod
from operator import getitem
from typing import Any, NamedTuple, TypeAlias, cast

import dask.array as da
import numpy as np
from dask.array.core import Array
from dask.base import tokenize
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from . import _masked
from ._core import Regions, Spec, check_masks
from ._regions import Region, shape_of
from ._tiles import Operands, stand_in

Key: TypeAlias = tuple[Any, ...]
Tasks: TypeAlias = dict[Key, Any]
Chunks: TypeAlias = tuple[tuple[int, ...], ...]
# For each chunk, a part of it and the place of that part in a region.
Moves: TypeAlias = Sequence[tuple[Region, Region]]
# The shape of a region of one array, and the moves that fill it.
_Read: TypeAlias = tuple[tuple[int, ...], Moves]
Results: TypeAlias = tuple[NDArray[Any], ...]

# Partial results are merged in a tree with this many branches, in an order that never changes.
_BRANCHES = 16


@dataclass(frozen=True)
class _Work:
    """What the tasks run. It travels to the workers, so it holds only what pickles."""

    spec: Spec
    shape: tuple[int, ...]
    # Of the input, `where` and `weights`.
    dtypes: tuple[np.dtype[Any] | None, ...]

    def regions(self) -> Regions:
        x, where, weights = (None if each is None else np.zeros((), each) for each in self.dtypes)
        assert x is not None
        return Regions(self.spec, x, self.shape, where, weights)

    def pool(self, outputs: Region, _: Region, reads: Sequence[_Read], *chunks: Any) -> Results:
        return self.regions().pool(*self._assemble(reads, chunks), outputs, threads=1)

    def reduce(
        self, outputs: Region, piece: Region, reads: Sequence[_Read], *chunks: Any
    ) -> NDArray[Any]:
        return self.regions().reduce(*self._assemble(reads, chunks), piece, outputs)

    def merge(self, outputs: Region, first: Any, *others: Any) -> NDArray[np.uint8]:
        regions, total = self.regions(), np.array(first)
        for other in others:
            regions.merge(total, other, outputs)
        return total

    def finish(self, outputs: Region, *partials: Any) -> Results:
        return self.regions().finish(self.merge(outputs, *partials), outputs)

    def _assemble(self, reads: Sequence[_Read], chunks: Sequence[Any]) -> Operands:
        """`reads` has an entry for each array that is given, and `chunks` one for each move."""
        next_read, next_chunk = iter(reads).__next__, iter(chunks).__next__

        def assemble(dtype: np.dtype[Any]) -> NDArray[Any]:
            shape, moves = next_read()
            parts = [_plain(next_chunk())[part] for part, _ in moves]
            if len(parts) == 1:
                return parts[0]
            whole = np.empty(shape, dtype)
            for part, (_, place) in zip(parts, moves, strict=True):
                whole[place] = part
            return whole

        return cast(Operands, [None if each is None else assemble(each) for each in self.dtypes])


def _plain(chunk: Any) -> NDArray[Any]:
    if isinstance(chunk, np.ma.MaskedArray):
        raise TypeError(
            "a chunk is masked but its Dask array does not say so, and pooling would ignore the "
            "mask; make the array with dask.array.ma.masked_array, or fill its chunks"
        )
    return np.asarray(chunk)


def _copy_part(part: Region, chunk: Any) -> NDArray[Any]:
    return _plain(chunk)[part].copy()


# The graph has a task for each chunk, but each axis is worked out only once, in these terms.


class _Crossing(NamedTuple):
    """What one chunk holds of a range of inputs along an axis."""

    chunk: int
    part: slice  # within the chunk
    place: slice  # within the range
    share: float  # of the chunk's length


class _Inputs(NamedTuple):
    """A range of inputs along an axis."""

    cut: slice
    crossings: list[_Crossing]


# What is read along an axis of length 1 that broadcasts.
_BROADCAST = _Inputs(slice(0, 1), [_Crossing(0, slice(0, 1), slice(0, 1), 1.0)])


class _Outputs(NamedTuple):
    """A chunk of the result along an axis."""

    chunk: int
    cut: slice
    inputs: _Inputs
    pieces: list[_Inputs]  # `inputs`, cut at the chunks if the axis is reduced piece by piece


def _inputs(edges: Sequence[int], cut: slice) -> _Inputs:
    crossings, start = [], cut.start
    while start < cut.stop:
        # Where padding wraps, `cut` may reach past either end of the axis.
        turns, position = divmod(start, edges[-1])
        chunk = bisect_right(edges, position) - 1
        low, high = (edge + turns * edges[-1] for edge in edges[chunk : chunk + 2])
        stop = min(high, cut.stop)
        part, place = slice(start - low, stop - low), slice(start - cut.start, stop - cut.start)
        crossings.append(_Crossing(chunk, part, place, (stop - start) / (high - low)))
        start = stop
    return _Inputs(cut, crossings)


def _axis(regions: Regions, axis: int, lengths: Sequence[int]) -> Iterator[_Outputs]:
    edges = list(accumulate(lengths, initial=0))
    splits = regions.is_worth_splitting(axis, max(lengths))
    chunks = (1,) * regions.output_shape[axis] if splits else regions.output_chunks(axis, lengths)
    region = [slice(0, 0)] * len(regions.output_shape)
    for chunk, (start, stop) in enumerate(pairwise(accumulate(chunks, initial=0))):
        region[axis] = slice(start, stop)
        whole = _inputs(edges, regions.inputs_of(tuple(region))[axis])
        first = whole.cut.start
        cuts = (slice(first + c.place.start, first + c.place.stop) for c in whole.crossings)
        pieces = [_inputs(edges, cut) for cut in cuts] if splits else [whole]
        yield _Outputs(chunk, region[axis], whole, pieces)


class _Graph:
    def __init__(self, arrays: Sequence[Any], work: _Work, name: str) -> None:
        """`arrays` are the input and any masks, which have its chunks or else length 1."""
        self.work, self.name = work, name
        x = arrays[0]
        # With query planning, the chunks' keys need not begin with the array's own name.
        self.sources = [(next(flatten(each.__dask_keys__()))[0], each.shape) for each in arrays]
        self.regions = work.regions()
        self.axes = [list(_axis(self.regions, *each)) for each in enumerate(x.chunks)]
        self.chunks = tuple(shape_of(tuple(each.cut for each in axis)) for axis in self.axes)
        self.tasks: Tasks = {}

    def blocks(self) -> Iterator[tuple[tuple[int, ...], Any]]:
        """Each chunk's index, and a task that gives its values and then any indices."""
        for block in product(*self.axes):
            index, outputs, inputs, pieces = zip(*block, strict=True)
            yield index, self._task(outputs, inputs, list(product(*pieces)))

    def _task(
        self, outputs: Region, inputs: Sequence[_Inputs], pieces: Sequence[Sequence[_Inputs]]
    ) -> Any:
        if len(pieces) <= 1 or not all(each.crossings for each in inputs):
            return self._reading(inputs, self.work.pool, outputs)
        keys = [self._add(self._reading(piece, self.work.reduce, outputs)) for piece in pieces]
        while len(keys) > _BRANCHES:
            groups = [keys[at : at + _BRANCHES] for at in range(0, len(keys), _BRANCHES)]
            keys = [self._add((partial(self.work.merge, outputs), *group)) for group in groups]
        return (partial(self.work.finish, outputs), *keys)

    def _add(self, task: Any) -> Key:
        key = (f"{self.name}-part", len(self.tasks))
        self.tasks[key] = task
        return key

    def _reading(self, inputs: Sequence[_Inputs], function: Any, outputs: Region) -> Any:
        keys, reads = [], []
        for source, shape in self.sources:
            axes = zip(inputs, shape, self.work.shape, strict=True)
            region, crossings = zip(
                *(each if length == full else _BROADCAST for each, length, full in axes),
                strict=True,
            )
            moves = []
            for crossed in product(*crossings):
                index, part, place, shares = zip(*crossed, strict=True)
                key = (source, *index)
                if prod(shares) < 0.5:
                    # A halo is cut off where its chunk lies, so the rest need not move or stay.
                    key = self._add((partial(_copy_part, part), key))
                    part = (slice(None),) * len(part)
                keys.append(key)
                moves.append((part, place))
            reads.append((shape_of(region), moves))
        return (partial(function, outputs, tuple(each.cut for each in inputs), reads), *keys)


def _first(function: Any, *chunks: Any) -> NDArray[Any]:
    values: NDArray[Any] = function(*chunks)[0]
    return values


def _is_lazy(array: object) -> bool:
    return isinstance(array, Array | da.Array)


def _is_masked(array: Any) -> bool:
    return isinstance(getattr(array, "_meta", array), np.ma.MaskedArray)


def _check_arguments(spec: Spec, out: object, **arrays: Any) -> None:
    if out is not None:
        raise TypeError("out is given, but a Dask result is lazy; use its store or to_zarr")
    for name, array in arrays.items():
        if _is_lazy(array) and any(isnan(length) for length in array.shape):
            raise ValueError(
                f"{name} has chunks of unknown length; call {name}.compute_chunk_sizes() first"
            )
        if name != "x" and _is_lazy(array) and _is_masked(array):
            raise TypeError(
                f"{name} has masked chunks, whose mask would be ignored; "
                f"pass dask.array.ma.filled({name}, 0)"
            )
    x, where, weights = (stand_in(each) if _is_lazy(each) else each for each in arrays.values())
    if not isinstance(x, np.ndarray):
        raise TypeError(
            f"x is a {type(x).__name__}, but with a Dask array for where or weights it must be a "
            "NumPy or Dask array"
        )
    check_masks(spec, x.shape, where, weights)


def _chunked_like(x: Any, mask: Any) -> Any:
    """`mask` with the rank of `x`, and with its chunks on the axes that do not broadcast."""
    if mask is None:
        return None
    mask = (mask if _is_lazy(mask) else _masked.as_numpy(mask))[(None,) * (x.ndim - mask.ndim)]
    axes = zip(x.chunks, x.shape, mask.shape, strict=True)
    chunks = tuple(own if length == full else (1,) for own, full, length in axes)
    return mask.rechunk(chunks) if _is_lazy(mask) else da.from_array(mask, chunks=chunks)


def pool(x: Any, spec: Spec, out: object, where: Any, weights: Any) -> Any:
    """At least one of the arrays is a Dask array."""
    _check_arguments(spec, out, x=x, where=where, weights=weights)
    if not _is_lazy(x):
        x = da.from_array(x, asarray=False)
    where, weights = _chunked_like(x, where), _chunked_like(x, weights)
    results = (_pool_masked if _is_masked(x) else _pool)(spec, x, where, weights)
    return results if spec.return_indices else results[0]


def _pool_masked(spec: Spec, x: Any, where: Any, weights: Any) -> tuple[Any, ...]:
    empty = np.empty((0,) * x.ndim, x.dtype)
    data = x.map_blocks(np.ma.getdata, meta=empty)
    valid = ~x.map_blocks(np.ma.getmaskarray, dtype=bool, meta=empty.astype(bool))
    if where is not None:
        valid = _chunked_like(x, valid & where)
    values, *indices = _pool(spec, data, valid, weights)
    (coverage,) = _pool(
        _masked.coverage_spec(spec, weights is not None),
        *_masked.coverage_operands(spec, data, valid, weights),
    )
    masked = da.map_blocks(
        partial(_masked.with_mask, spec, None),
        values,
        coverage.rechunk(values.chunks),
        dtype=values.dtype,
        meta=np.ma.asarray(empty.astype(values.dtype)),
    )
    return masked, *indices


def _pool(spec: Spec, x: Any, where: Any, weights: Any) -> tuple[Any, ...]:
    """The values and any indices."""
    operands = x, where, weights
    arrays = [each for each in operands if each is not None]
    work = _Work(spec, x.shape, tuple(None if each is None else each.dtype for each in operands))
    name = f"ndpool-{tokenize(*operands, repr(spec))}"
    graph = _Graph(arrays, work, name)
    metas = graph.regions.empty_results()
    for index, (function, *keys) in graph.blocks():
        graph.tasks[(name, *index)] = (
            function if len(metas) > 1 else partial(_first, function),
            *keys,
        )
    if len(metas) == 1:
        return (_array_of(arrays, {name: graph.tasks}, graph.chunks, metas[0]),)

    def select(position: int) -> Any:
        own = f"{name}-{('values', 'indices')[position]}"
        indices = product(*(range(len(axis)) for axis in graph.axes))
        tasks = {(own, *index): (getitem, (name, *index), position) for index in indices}
        return _array_of(arrays, {name: graph.tasks, own: tasks}, graph.chunks, metas[position])

    return select(0), select(1)


def _array_of(
    arrays: Sequence[Any], layers: dict[str, Tasks], chunks: Chunks, meta: NDArray[Any]
) -> Any:
    """An array of the kind of `arrays`. The first layer reads them, and each other the one before.

    The last layer holds the chunks, under its own name.
    """
    names = list(layers)
    if isinstance(arrays[0], Array):
        below = HighLevelGraph.from_collections(names[0], layers[names[0]], dependencies=arrays)
        needs = {name: {before} for before, name in pairwise(names)}
        graph = HighLevelGraph({**below.layers, **layers}, {**below.dependencies, **needs})
        return Array(graph, names[-1], chunks, meta=meta)
    # An array of the query planner has no constructor that takes a graph. But any collection can
    # be rebuilt around a graph that has its keys, as `persist` does.
    empty = da.empty(tuple(map(sum, chunks)), chunks=chunks, dtype=meta.dtype)
    model = empty.map_blocks(np.asarray, name=f"{names[-1]}-chunks", meta=meta)
    tasks = {key: task for each in arrays for key, task in each.__dask_graph__().items()}
    tasks |= {key: (names[-1], *key[1:]) for key in flatten(model.__dask_keys__())}
    for layer in layers.values():
        tasks |= layer
    rebuild, arguments = model.__dask_postpersist__()
    return rebuild(tasks, *arguments)
