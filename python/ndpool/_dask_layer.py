"""A layer of a Dask graph that makes the tasks of a chunk only once that chunk is wanted."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import product
from typing import Any, TypeAlias

from dask.highlevelgraph import Layer, MaterializedLayer

Key: TypeAlias = tuple[Any, ...]
# Each task is a function followed by the keys of its arguments.
Tasks: TypeAlias = dict[Key, tuple[Any, ...]]


class LazyLayer(Layer):  # type: ignore[misc]
    # Dask would otherwise make every task to see whether they are tuples.
    has_legacy_tasks = True

    def __init__(
        self, name: str, numblocks: Iterable[int], add_tasks: Callable[[Tasks, Key], None]
    ) -> None:
        """`add_tasks` adds the task of one chunk, after any that only this chunk needs.

        It must pickle, and give the same keys whichever other chunks are wanted.
        """
        super().__init__()
        self.name, self.numblocks, self.add_tasks = name, tuple(numblocks), add_tasks

    def _chunk_keys(self) -> Iterator[Key]:
        return product([self.name], *map(range, self.numblocks))

    def _tasks_of(self, keys: Iterable[Key]) -> Tasks:
        tasks: Tasks = {}
        for key in keys:
            self.add_tasks(tasks, key)
        return tasks

    @cached_property
    def _tasks(self) -> Tasks:
        return self._tasks_of(self._chunk_keys())

    def __getitem__(self, key: Key) -> tuple[Any, ...]:
        return self._tasks[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def is_materialized(self) -> bool:
        return "_tasks" in vars(self)

    def get_output_keys(self) -> set[Key]:
        return set(self._chunk_keys())

    def get_dependencies(self, key: Key, all_hlg_keys: Collection[Hashable]) -> set[Key]:
        return set(self[key][1:])

    def cull(
        self, keys: set[Hashable], all_hlg_keys: Collection[Hashable]
    ) -> tuple[Layer, dict[Key, set[Key]]]:
        tasks = self._tasks_of(filter(keys.__contains__, self._chunk_keys()))
        # Dask crosses keys off in this order, so a task comes before those that it needs.
        needs = {key: set(task[1:]) for key, task in reversed(tasks.items())}
        return MaterializedLayer(tasks, annotations=self.annotations), needs

    def clone(self, keys: set[Hashable], seed: Hashable, bind_to: Hashable = None) -> Any:
        # `keys` holds only the layers' outputs, but the tasks between them need new names too.
        return super().clone(keys | self.keys(), seed, bind_to)
