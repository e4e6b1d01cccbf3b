"""Threads, and facts about the build."""

from . import _core
from ._types import BuildInfo


def set_num_threads(n: int) -> None:
    """Sets the most threads that a call may use, for the whole process. Results do not change.

    >>> before = get_num_threads()
    >>> set_num_threads(1)
    >>> get_num_threads()
    1
    >>> set_num_threads(before)
    """
    _core.set_num_threads(n)


def get_num_threads() -> int:
    """The most threads that a call may use: OpenMP's count until one is set, and 1 after a fork.

    >>> get_num_threads() >= 1
    True
    """
    return _core.get_num_threads()


def build_info() -> BuildInfo:
    """The version, the compiler, the instruction sets, and whether the build has OpenMP and CUDA.

    >>> info = build_info()
    >>> info["isa"] in info["available_isas"]
    True
    """
    return _core.build_info()
