"""What `ndpool.torch.pool` and `ndpool.jax.pool` share: what a gradient needs, and the two passes.

Both allocate every result themselves, from their own library.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from . import _core
from ._core import Spec

TAP_NUMBER_TYPE = "uint8"


def replaced(spec: Spec, **keywords: Any) -> Spec:
    return Spec(**(_core.keywords_of(spec) | keywords))


@lru_cache(maxsize=256)
def _with_indices(spec: Spec, index_type: str) -> Spec:
    return replaced(spec, return_indices=True, index_dtype=index_type, index_base="plane")


def _named(shape: Sequence[Any]) -> list[int | str]:
    return [length if type(length) is int else f"n{axis}" for axis, length in enumerate(shape)]


def _evaluated(size: int | str, shape: Sequence[Any]) -> Any:
    """The engine gives a size that depends on symbols as an expression in their names."""
    if isinstance(size, int):
        return size
    return eval(size, {"__builtins__": {}}, {f"n{axis}": n for axis, n in enumerate(shape)})


def output_shape(spec: Spec, shape: Sequence[Any]) -> tuple[Any, ...]:
    """A length may be a compiler's symbol."""
    return tuple(_evaluated(size, shape) for size in spec.output_shape(_named(shape)))


def saves_argmax(spec: Spec) -> bool:
    """Whether the gradient needs only the second result of `forward`. Refuses an op without one."""
    counts_within_planes = spec.index_base == "plane" or not spec.return_indices
    return _core.gradient_needs(spec) == "argmax" and counts_within_planes


def saves_input(spec: Spec) -> bool:
    """Whether the gradient reads the input and its masks, where no argmax was saved."""
    return _core.gradient_needs(spec) != "nothing"


def fits_tap_numbers(spec: Spec, shape: Sequence[Any]) -> bool:
    return bool(_evaluated(_core.most_taps(spec, _named(shape)), shape) <= _core.most_numbered_taps)


def _type_name(array: Any) -> str:
    return str(array.dtype).rpartition(".")[2]


def forward(
    x: Any, spec: Spec, where: Any, weights: Any, out: Any, argmax: Any, threads: int = 0
) -> None:
    """`argmax` receives indices or tap numbers, as its type says, unless it is None."""
    if argmax is None:
        _core.pool(x, spec, out, threads, where, weights)
    elif (kind := _type_name(argmax)) == TAP_NUMBER_TYPE:
        _core.pool_with_tap_numbers(x, spec, out, argmax, threads, where, weights)
    else:
        indexed = spec if spec.return_indices else _with_indices(spec, kind)
        _core.pool(x, indexed, (out, argmax), threads, where, weights)


def backward(
    grad: Any, spec: Spec, x: Any, where: Any, weights: Any, argmax: Any, out: Any, threads: int = 0
) -> None:
    """What the forward pass did not save is None. The spec is `with_masks`."""
    if argmax is None:
        source = tuple(out.shape) if x is None else x
        _core.pool_backward(source, grad, spec, None, out, threads, where, weights)
    elif (kind := _type_name(argmax)) == TAP_NUMBER_TYPE:
        _core.pool_backward_from_tap_numbers(grad, spec, argmax, out, threads)
    else:
        _core.pool_backward(tuple(out.shape), grad, _with_indices(spec, kind), argmax, out, threads)
