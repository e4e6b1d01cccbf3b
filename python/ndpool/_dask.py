"""Pooling of Dask arrays. Each chunk of the result is computed from the region that it reads."""

from bisect import bisect_right
from collections import UserDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise, product
from math import isnan, prod
from operator import itemgetter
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
from ._dask_layer import Key, LazyLayer, Tasks
from ._regions import Region, shape_of
from ._tiles import Operands, stand_in

Chunks: TypeAlias = tuple[tuple[int, ...], ...]
Results: TypeAlias = tuple[NDArray[Any], ...]

# Partial results are merged in a tree with this many branches, in an order that never changes.
_BRANCHES = 16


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


def _own_inputs(
    inputs: Sequence[_Inputs], shape: Sequence[int], full_shape: Sequence[int]
) -> Sequence[_Inputs]:
    """What is read of an array of `shape` that broadcasts to the input."""
    if shape == full_shape:
        return inputs
    axes = zip(inputs, shape, full_shape, strict=True)
    return [each if length == full else _BROADCAST for each, length, full in axes]


def _parts(inputs: Sequence[_Inputs]) -> Iterator[tuple[tuple[int, ...], Region, Region, bool]]:
    """Each chunk that is read: its index, the part, that part's place, and whether it is a halo.

    A halo is cut off where its chunk lies, so the rest need not move or stay.
    """
    for crossed in product(*[each.crossings for each in inputs]):
        index, part, place, shares = zip(*crossed, strict=True)
        yield index, part, place, prod(shares) < 0.5


@dataclass(frozen=True)
class _Work:
    """What the tasks run. It travels to the workers, so it holds only what pickles."""

    spec: Spec
    shape: tuple[int, ...]
    # The type and shape of the input, `where` and `weights`.
    operands: tuple[tuple[np.dtype[Any], tuple[int, ...]] | None, ...]

    def regions(self) -> Regions:
        x, where, weights = (each and np.zeros((), each[0]) for each in self.operands)
        assert x is not None
        return Regions(self.spec, x, self.shape, where, weights)

    def pool(self, outputs: Region, inputs: Sequence[_Inputs], *chunks: Any) -> Any:
        operands = self._assemble(inputs, chunks)
        return self._unpacked(self.regions().pool(*operands, outputs, threads=1))

    def reduce(self, outputs: Region, piece: Sequence[_Inputs], *chunks: Any) -> NDArray[Any]:
        region = tuple(each.cut for each in piece)
        return self.regions().reduce(*self._assemble(piece, chunks), region, outputs)

    def merge(self, outputs: Region, first: Any, *others: Any) -> NDArray[np.uint8]:
        regions, total = self.regions(), np.array(first)
        for other in others:
            regions.merge(total, other, outputs)
        return total

    def finish(self, outputs: Region, *partials: Any) -> Any:
        return self._unpacked(self.regions().finish(self.merge(outputs, *partials), outputs))

    def _unpacked(self, results: Results) -> Any:
        return results if self.spec.return_indices else results[0]

    def _assemble(self, inputs: Sequence[_Inputs], chunks: Sequence[Any]) -> Operands:
        """`chunks` has an entry for each of the `_parts` of each array that is given."""
        next_chunk = iter(chunks).__next__

        def assemble(dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
            own = _own_inputs(inputs, shape, self.shape)
            moves = [
                (_plain(next_chunk())[... if is_halo else part], place)
                for _, part, place, is_halo in _parts(own)
            ]
            if len(moves) == 1:
                return moves[0][0]
            whole = np.empty(shape_of(tuple(each.cut for each in own)), dtype)
            for values, place in moves:
                whole[place] = values
            return whole

        return cast(Operands, [each and assemble(*each) for each in self.operands])


def _plain(chunk: Any) -> NDArray[Any]:
    if isinstance(chunk, np.ma.MaskedArray):
        raise TypeError(
            "a chunk is masked but its Dask array does not say so, and pooling would ignore the "
            "mask; make the array with dask.array.ma.masked_array, or fill its chunks"
        )
    return np.asarray(chunk)


def _copy_part(part: Region, chunk: Any) -> NDArray[Any]:
    return _plain(chunk)[part].copy()


class _Graph:
    """Makes the tasks. It may travel to the scheduler, so it holds only what pickles."""

    def __init__(self, arrays: Sequence[Any], work: _Work, regions: Regions, name: str) -> None:
        """`arrays` are the input and any masks, which have its chunks or else length 1."""
        self.work, self.part_name = work, f"{name}-part"
        self.sources = [(_key_name(each), each.shape) for each in arrays]
        self.input_chunks: Chunks = arrays[0].chunks
        axes = list(enumerate(self.input_chunks))
        self.splits = [regions.is_worth_splitting(axis, max(lengths)) for axis, lengths in axes]
        self.chunks = tuple(
            (1,) * regions.output_shape[axis]
            if self.splits[axis]
            else regions.output_chunks(axis, lengths)
            for axis, lengths in axes
        )
        # Every task shares these, where each would otherwise hold a bound method of its own.
        self.pool, self.reduce = work.pool, work.reduce

    @cached_property
    def axes(self) -> list[list[_Outputs]]:
        return [list(self._axis(axis)) for axis in range(len(self.chunks))]

    def _axis(self, axis: int) -> Iterator[_Outputs]:
        regions = self.work.regions()
        edges = list(accumulate(self.input_chunks[axis], initial=0))
        region = [slice(0, 0)] * len(self.chunks)
        for start, stop in pairwise(accumulate(self.chunks[axis], initial=0)):
            region[axis] = slice(start, stop)
            whole = _inputs(edges, regions.inputs_of(tuple(region))[axis])
            first = whole.cut.start
            cuts = (slice(first + c.place.start, first + c.place.stop) for c in whole.crossings)
            pieces = [_inputs(edges, cut) for cut in cuts] if self.splits[axis] else [whole]
            yield _Outputs(region[axis], whole, pieces)

    def add_tasks(self, tasks: Tasks, key: Key) -> None:
        """The task of `key` gives a chunk's values, or a pair of its values and indices."""
        index, first_part = key[1:], len(tasks)
        outputs, inputs, pieces = zip(*map(list.__getitem__, self.axes, index), strict=True)

        def add(*task: Any) -> Key:
            part = (self.part_name, *index, len(tasks) - first_part)
            tasks[part] = task
            return part

        if prod(map(len, pieces)) <= 1 or not all(each.crossings for each in inputs):
            tasks[key] = (partial(self.pool, outputs, inputs), *self._reads(inputs, add))
            return
        keys = [
            add(partial(self.reduce, outputs, piece), *self._reads(piece, add))
            for piece in product(*pieces)
        ]
        while len(keys) > _BRANCHES:
            groups = [keys[at : at + _BRANCHES] for at in range(0, len(keys), _BRANCHES)]
            keys = [add(partial(self.work.merge, outputs), *group) for group in groups]
        tasks[key] = (partial(self.work.finish, outputs), *keys)

    def _reads(self, inputs: Sequence[_Inputs], add: Callable[..., Key]) -> list[Key]:
        return [
            add(partial(_copy_part, part), (source, *index)) if is_halo else (source, *index)
            for source, shape in self.sources
            for index, part, _, is_halo in _parts(_own_inputs(inputs, shape, self.work.shape))
        ]


def _key_name(array: Any) -> Any:
    # With query planning, the chunks' keys need not begin with the array's own name.
    return array.name if isinstance(array, Array) else next(flatten(array.__dask_keys__()))[0]


def _add_selection(pairs: str, select: Callable[[Results], Any], tasks: Tasks, key: Key) -> None:
    tasks[key] = (select, (pairs, *key[1:]))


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
    with_mask = partial(_masked.with_mask, spec, _masked.own_fill_value(x._meta))
    masked = da.map_blocks(
        with_mask,
        values,
        coverage.rechunk(values.chunks),
        dtype=values.dtype,
        meta=with_mask(empty.astype(values.dtype), empty.astype(bool)),
    )
    return masked, *indices


def _pool(spec: Spec, x: Any, where: Any, weights: Any) -> tuple[Any, ...]:
    """The values and any indices."""
    operands = x, where, weights
    arrays = [each for each in operands if each is not None]
    forms = tuple(None if each is None else (each.dtype, each.shape) for each in operands)
    work = _Work(spec, x.shape, forms)
    name = f"ndpool-{tokenize(*operands, repr(spec))}"
    regions = work.regions()
    graph = _Graph(arrays, work, regions, name)
    metas = regions.empty_results()
    numblocks = tuple(map(len, graph.chunks))
    pooled = LazyLayer(name, numblocks, graph.add_tasks)
    if len(metas) == 1:
        return (_array_of(arrays, {name: pooled}, graph.chunks, metas[0]),)

    def select(position: int) -> Any:
        own = f"{name}-{('values', 'indices')[position]}"
        selected = LazyLayer(own, numblocks, partial(_add_selection, name, itemgetter(position)))
        return _array_of(arrays, {name: pooled, own: selected}, graph.chunks, metas[position])

    return select(0), select(1)


class _NamedTasks(UserDict[Key, Any]):
    """The query planner would hash a plain dict task by task, which is very slow."""

    def __init__(self, name: str, tasks: Tasks) -> None:
        self.name, self.data = name, tasks

    def __dask_tokenize__(self) -> str:
        return self.name


def _array_of(
    arrays: Sequence[Any], layers: dict[str, LazyLayer], chunks: Chunks, meta: NDArray[Any]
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
        tasks.update(layer)
    rebuild, arguments = model.__dask_postpersist__()
    return rebuild(_NamedTasks(names[-1], tasks), *arguments)
