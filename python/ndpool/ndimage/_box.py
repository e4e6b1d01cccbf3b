"""SciPy's sizes, origins, modes and axes as the fields of a `Spec`.

A refusal has SciPy's exception type, so that programs written for SciPy still catch it, and keeps
the phrases that SciPy's tests look for.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._core import Spec
from .._types import PerAxis

Modes: TypeAlias = str | Sequence[str]

# NumPy 1.24 has it at the top level.
_AxisError: type[ValueError] = getattr(np, "exceptions", np).AxisError

_PAD_MODES = {
    "reflect": "symmetric",
    "constant": "constant",
    "nearest": "edge",
    "mirror": "reflect",
    "wrap": "wrap",
    "grid-mirror": "symmetric",
    "grid-constant": "constant",
    "grid-wrap": "wrap",
}


@dataclass(frozen=True)
class Box:
    """A window at stride 1. It lists only the axes on which it is longer than one cell."""

    axes: tuple[int, ...]
    kernel: tuple[int, ...]
    padding: tuple[tuple[int, int], ...]
    pad_mode: tuple[str, ...]

    @property
    def cells(self) -> int:
        return math.prod(self.kernel)

    def spec(self, op: str, **fields: Any) -> Spec:
        return Spec(
            op, self.kernel, 1, self.padding, axes=self.axes, pad_mode=self.pad_mode, **fields
        )


def checked_axes(axes: PerAxis | None, ndim: int, name: str = "axes") -> tuple[int, ...]:
    if axes is None:
        return tuple(range(ndim))
    given = [integer(name, axis) for axis in (axes if np.iterable(axes) else [axes])]
    for axis in given:
        if not -ndim <= axis < ndim:
            raise _AxisError(
                f"{name} is {axes!r}, and {axis} is out of range for an input of {ndim} axes"
            )
    checked = tuple(axis % ndim for axis in given)
    if len(set(checked)) < len(checked):
        raise ValueError(f"axes is {axes!r}, but axes must be unique; name each one once")
    return checked


def integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(
            f"{name} has the value {value!r}, which cannot be interpreted as an integer; use an int"
        ) from None


def real(name: str, value: Any) -> float:
    """An int stays one, so that it is exact to 64 bits."""
    number = value.item() if getattr(value, "shape", None) == () else value
    if not isinstance(number, int | float):
        raise TypeError(f"{name} is {value!r}; use a real number")
    return number


def per_axis(name: str, value: Any, axes: Sequence[int]) -> list[Any]:
    if isinstance(value, str) or not np.iterable(value):
        return [value] * len(axes)
    entries = list(value)
    if len(entries) != len(axes):
        raise RuntimeError(
            f"{name} is {value!r}, but a sequence argument must have length equal to input rank, "
            f"or to that of axes; give one value or {len(axes)}"
        )
    return entries


def box_of(axes: Sequence[int], sizes: Sequence[int], origin: PerAxis, mode: Modes) -> Box:
    """`sizes` has an entry for each of `axes`. As in SciPy, those below 2 are passed over."""
    entries = zip(
        axes, sizes, per_axis("origin", origin, axes), per_axis("mode", mode, axes), strict=True
    )
    kept = [
        (axis, size, padding_for(size, shift), pad_mode_for(name))
        for axis, size, shift, name in entries
        if size > 1
    ]
    return Box(*zip(*kept, strict=True)) if kept else Box((), (), (), ())


def padding_for(size: int, origin: int) -> tuple[int, int]:
    before = size // 2 + integer("origin", origin)
    if not 0 <= before < size:
        raise ValueError(
            f"origin is {origin}, an invalid origin for the size {size}; "
            f"use one from {-(size // 2)} to {(size - 1) // 2}"
        )
    return before, size - 1 - before


def pad_mode_for(mode: object) -> str:
    if not isinstance(mode, str) or mode not in _PAD_MODES:
        raise RuntimeError(f"mode is {mode!r}; use one of {', '.join(map(repr, _PAD_MODES))}")
    return _PAD_MODES[mode]
