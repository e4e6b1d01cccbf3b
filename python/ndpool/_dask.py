"""Pooling of Dask arrays. Each chunk of the result is computed from the region that it reads."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise, product
from math import isnan, prod
from operator import getitem
from typing import Any, NamedTuple, TypeAlias

import dask.array as da
import numpy as np
from dask.array.core import Array
from dask.base import tokenize
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from ._core import Regions, Spec
from ._regions import Region, shape_of

Key: TypeAlias = tuple[Any, ...]
Tasks: TypeAlias = dict[Key, Any]
Chunks: TypeAlias = tuple[tuple[int, ...], ...]
# For each chunk, a part of it and the place of that part in a region.
Moves: TypeAlias = Sequence[tuple[Region, Region]]
Results: TypeAlias = tuple[NDArray[Any], ...]

# Partial results are merged in a tree with this many branches, in an order that never changes.
_BRANCHES = 16


@dataclass(frozen=True)
class _Work:
    """What the tasks run. It travels to the workers, so it holds only what pickles."""

    spec: Spec
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def regions(self) -> Regions:
        return Regions(self.spec, np.empty(0, self.dtype), self.shape)

    def pool(self, outputs: Region, inputs: Region, moves: Moves, *chunks: Any) -> Results:
        return self.regions().pool(self._assemble(inputs, moves, chunks), outputs, threads=1)

    def reduce(self, outputs: Region, piece: Region, moves: Moves, *chunks: Any) -> NDArray[Any]:
        return self.regions().reduce(self._assemble(piece, moves, chunks), piece, outputs)

    def merge(self, outputs: Region, first: Any, *others: Any) -> NDArray[np.uint8]:
        regions, total = self.regions(), np.array(first)
        for other in others:
            regions.merge(total, other, outputs)
        return total

    def finish(self, outputs: Region, *partials: Any) -> Results:
        return self.regions().finish(self.merge(outputs, *partials), outputs)

    def _assemble(self, region: Region, moves: Moves, chunks: Sequence[Any]) -> NDArray[Any]:
        parts = [_plain(chunk)[part] for chunk, (part, _) in zip(chunks, moves, strict=True)]
        if len(parts) == 1:
            return parts[0]
        whole = np.empty(shape_of(region), self.dtype)
        for part, (_, place) in zip(parts, moves, strict=True):
            whole[place] = part
        return whole


def _plain(chunk: Any) -> NDArray[Any]:
    if isinstance(chunk, np.ma.MaskedArray):
        raise TypeError(
            "x has masked chunks, whose mask pooling would ignore; pass dask.array.ma.filled(x, v) "
            "with missing=v, for a v that no valid cell has"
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


class _Outputs(NamedTuple):
    """A chunk of the result along an axis."""

    chunk: int
    cut: slice
    inputs: _Inputs
    pieces: list[_Inputs]  # `inputs`, cut at the chunks if the axis is reduced piece by piece


def _inputs(edges: Sequence[int], cut: slice) -> _Inputs:
    crossings, start = [], cut.start
    while start < cut.stop:
        chunk = bisect_right(edges, start) - 1
        low, high = edges[chunk : chunk + 2]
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
    def __init__(self, x: Any, work: _Work, name: str) -> None:
        self.work, self.name = work, name
        # With query planning, the chunks' keys need not begin with the array's own name.
        self.source = next(flatten(x.__dask_keys__()))[0]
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
        region, crossings = zip(*inputs, strict=True)
        keys, moves = [], []
        for crossed in product(*crossings):
            index, part, place, shares = zip(*crossed, strict=True)
            key = (self.source, *index)
            if prod(shares) < 0.5:
                # A halo is cut off where its chunk lies, so that the rest need not move or stay.
                key = self._add((partial(_copy_part, part), key))
                part = (slice(None),) * len(part)
            keys.append(key)
            moves.append((part, place))
        return (partial(function, outputs, region, moves), *keys)


def _first(function: Any, *chunks: Any) -> NDArray[Any]:
    values: NDArray[Any] = function(*chunks)[0]
    return values


def pool(x: Any, spec: Spec, out: object) -> Any:
    if out is not None:
        raise TypeError("out is given, but a Dask result is lazy; use its store or to_zarr")
    if any(isnan(length) for length in x.shape):
        raise ValueError("x has chunks of unknown length; call x.compute_chunk_sizes() first")
    work = _Work(spec, x.dtype, x.shape)
    name = f"ndpool-{tokenize(x, repr(spec))}"
    graph = _Graph(x, work, name)
    metas = graph.regions.empty_results()
    for index, (function, *keys) in graph.blocks():
        graph.tasks[(name, *index)] = (
            function if len(metas) > 1 else partial(_first, function),
            *keys,
        )
    if len(metas) == 1:
        return _array_of(x, {name: graph.tasks}, graph.chunks, metas[0])

    def select(position: int) -> Any:
        own = f"{name}-{('values', 'indices')[position]}"
        indices = product(*(range(len(axis)) for axis in graph.axes))
        tasks = {(own, *index): (getitem, (name, *index), position) for index in indices}
        return _array_of(x, {name: graph.tasks, own: tasks}, graph.chunks, metas[position])

    return select(0), select(1)


def _array_of(x: Any, layers: dict[str, Tasks], chunks: Chunks, meta: NDArray[Any]) -> Any:
    """An array of the same kind as `x`. Each layer reads the one before, and the first reads `x`.

    The last layer holds the chunks, under its own name.
    """
    names = list(layers)
    if isinstance(x, Array):
        below = HighLevelGraph.from_collections(names[0], layers[names[0]], dependencies=[x])
        needs = {name: {before} for before, name in pairwise(names)}
        graph = HighLevelGraph({**below.layers, **layers}, {**below.dependencies, **needs})
        return Array(graph, names[-1], chunks, meta=meta)
    # An array of the query planner has no constructor that takes a graph. But any collection can
    # be rebuilt around a graph that has its keys, as `persist` does.
    empty = da.empty(tuple(map(sum, chunks)), chunks=chunks, dtype=meta.dtype)
    model = empty.map_blocks(np.asarray, name=f"{names[-1]}-chunks", meta=meta)
    tasks = dict(x.__dask_graph__())
    tasks |= {key: (names[-1], *key[1:]) for key in flatten(model.__dask_keys__())}
    for layer in layers.values():
        tasks |= layer
    rebuild, arguments = model.__dask_postpersist__()
    return rebuild(tasks, *arguments)
