"""The types of the arguments that many functions share."""

from collections.abc import Sequence
from typing import Any, Protocol, SupportsFloat, TypeAlias, TypedDict, TypeVar


class SupportsDLPack(Protocol):
    """NumPy's arrays, PyTorch's tensors and their like."""

    def __dlpack__(self) -> Any: ...


Array = TypeVar("Array", bound=SupportsDLPack)

PerAxis: TypeAlias = int | Sequence[int]
# An entry of None leaves its axis as it is.
Sizes: TypeAlias = int | Sequence[int | None]
Padding: TypeAlias = int | str | Sequence[int | Sequence[int]]
# An entry of None leaves the padding of its axis empty.
PadMode: TypeAlias = str | Sequence[str | None] | None
# "float32" or "float64", by name or as a type of NumPy or PyTorch. Python's `float` is float64.
ResultType: TypeAlias = object
# An int, a float, a bool or a NumPy scalar. An int is kept exactly.
Scalar: TypeAlias = SupportsFloat


class BuildInfo(TypedDict):
    version: str
    compiler: str
    isa: str
    available_isas: list[str]
    openmp: bool
    cuda: bool
