"""Times a few Python calls against each other."""

import math
import time
from collections.abc import Callable, Sequence


def least_times(calls: Sequence[Callable[[], object]], passes: int) -> list[float]:
    """The calls take turns, and each is timed once the one before it has warmed the caches."""
    least = [math.inf] * len(calls)
    for _ in range(passes):
        for number, call in enumerate(calls):
            call()
            start = time.perf_counter()
            call()
            least[number] = min(least[number], time.perf_counter() - start)
    return least
