"""What a library offers the benchmark."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat

from bench.problem import Problem
from bench.reference import Array

Outputs = tuple[Array, Array | None]  # the result, and the indices if there are any


@dataclass(frozen=True)
class Form:
    """One way for a library to run a problem, with everything prepared."""

    label: str
    run: Callable[[int], object]  # makes that many calls
    outputs: Callable[[], Outputs] | None  # makes one call; None if there is nothing to check
    counted: bool = True  # False if it does less than the row asks
    workspace_bytes: int = 0


class Library(ABC):
    version: str
    thread_pool = "OpenMP"

    @abstractmethod
    def forms(self, problem: Problem, threads: int) -> Iterator[Form]:
        """Nothing if the library cannot compute the problem."""


def python_form(
    label: str, call: Callable[[], object], outputs: Callable[[], Outputs] | Problem
) -> Form:
    """A form that is called from Python. Pass the problem if `call` writes to its arrays."""

    def run(calls: int) -> None:
        for _ in repeat(None, calls):
            call()

    def called() -> Outputs:
        if not isinstance(outputs, Problem):
            return outputs()
        call()
        return outputs.result, outputs.indices

    return Form(label, run, called)
