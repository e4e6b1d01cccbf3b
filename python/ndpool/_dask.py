"""Pooling of Dask arrays. Each chunk of the result is computed from the region that it reads."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise, product
from math import isnan, prod
from operator import getitem
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.array.core import Array
from dask.base import tokenize
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from ._core import Regions, Spec
from ._regions import Region, shape_of, within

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
        raise TypeError("x has masked chunks, whose mask pooling would ignore; fill them first")
    return np.asarray(chunk)


def _copy_part(part: Region, chunk: Any) -> NDArray[Any]:
    return _plain(chunk)[part].copy()


def _chunk_at(edges: Sequence[Sequence[int]], index: Sequence[int]) -> Region:
    return tuple(slice(each[i], each[i + 1]) for each, i in zip(edges, index, strict=True))


class _Graph:
    def __init__(self, x: Any, work: _Work, name: str) -> None:
        self.work, self.name = work, name
        # With query planning, the chunks' keys need not begin with the array's own name.
        self.source = next(flatten(x.__dask_keys__()))[0]
        self.regions = work.regions()
        self.edges = [list(accumulate(lengths, initial=0)) for lengths in x.chunks]
        self.splits = [
            self.regions.is_worth_splitting(axis, max(lengths))
            for axis, lengths in enumerate(x.chunks)
        ]
        self.chunks = tuple(
            (1,) * self.regions.output_shape[axis]
            if self.splits[axis]
            else self.regions.output_chunks(axis, lengths)
            for axis, lengths in enumerate(x.chunks)
        )
        self.tasks: Tasks = {}

    def blocks(self) -> Iterator[tuple[tuple[int, ...], Region]]:
        edges = [list(accumulate(lengths, initial=0)) for lengths in self.chunks]
        for index in product(*(range(len(lengths)) for lengths in self.chunks)):
            yield index, _chunk_at(edges, index)

    def task(self, outputs: Region) -> Any:
        """Gives the values, then the indices if there are any."""
        inputs = self.regions.inputs_of(outputs)
        cuts = [
            [part for _, part in self._crossed(axis, cut)] if self.splits[axis] else [cut]
            for axis, cut in enumerate(inputs)
        ]
        pieces = list(product(*cuts))
        if len(pieces) <= 1 or 0 in shape_of(inputs):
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

    def _crossed(self, axis: int, cut: slice) -> Iterator[tuple[int, slice]]:
        """Each chunk along `axis` that holds some of `cut`, and what it holds."""
        edges, start = self.edges[axis], cut.start
        while start < cut.stop:
            index = bisect_right(edges, start) - 1
            stop = min(edges[index + 1], cut.stop)
            yield index, slice(start, stop)
            start = stop

    def _reading(self, region: Region, function: Any, outputs: Region) -> Any:
        keys, moves = [], []
        for crossed in product(*(self._crossed(axis, cut) for axis, cut in enumerate(region))):
            index, cells = zip(*crossed, strict=True)
            key = (self.source, *index)
            chunk = _chunk_at(self.edges, index)
            part = within(cells, chunk)
            if 2 * prod(shape_of(part)) < prod(shape_of(chunk)):
                # A halo is cut off where its chunk lies, so that the rest need not move or stay.
                key = self._add((partial(_copy_part, part), key))
                part = within(part, part)
            keys.append(key)
            moves.append((part, within(cells, region)))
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
    for index, outputs in graph.blocks():
        function, *keys = graph.task(outputs)
        graph.tasks[(name, *index)] = (
            function if len(metas) > 1 else partial(_first, function),
            *keys,
        )
    if len(metas) == 1:
        return _array_of(x, {name: graph.tasks}, graph.chunks, metas[0])

    def select(position: int) -> Any:
        own = f"{name}-{('values', 'indices')[position]}"
        tasks = {(own, *index): (getitem, (name, *index), position) for index, _ in graph.blocks()}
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
