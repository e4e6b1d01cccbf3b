"""Counts the calls that ndpool ran and those that it left to PyTorch."""

from collections import defaultdict
from dataclasses import dataclass

_ran: defaultdict[str, int] = defaultdict(int)
_fell_back: defaultdict[tuple[str, str], int] = defaultdict(int)


class Declined(Exception):
    """Leaves a call to PyTorch, before anything has changed. The message is the reason."""


def count_run(operator: str) -> None:
    _ran[operator] += 1


def count_fallback(operator: str, reason: object) -> None:
    _fell_back[operator, str(reason)] += 1


@dataclass(frozen=True)
class Stats:
    """Numbers of calls: `ran` by operator, and `fell_back` by (operator, reason).

    >>> print(Stats({"max_pool2d": 3}, {("avg_pool2d", "the input is empty"): 1}))
    max_pool2d: 3 ran
    avg_pool2d: 1 fell back: the input is empty
    """

    ran: dict[str, int]
    fell_back: dict[tuple[str, str], int]

    def __str__(self) -> str:
        lines = [f"{operator}: {calls} ran" for operator, calls in sorted(self.ran.items())]
        lines += [
            f"{operator}: {calls} fell back: {reason}"
            for (operator, reason), calls in sorted(self.fell_back.items())
        ]
        return "\n".join(lines) or "no pooling has reached ndpool"


def stats(*, reset: bool = False) -> Stats:
    """What ndpool has run and what fell back to PyTorch, on all threads. `reset` starts afresh.

    >>> _ = stats(reset=True)
    >>> _ = functional.avg_pool2d(torch.ones(1, 4, 4), 2)
    >>> stats().ran
    {'avg_pool2d': 1}
    """
    counts = Stats(dict(_ran), dict(_fell_back))
    if reset:
        _ran.clear()
        _fell_back.clear()
    return counts
