"""Pools over a box, and gives the result the type and the place that SciPy's `output` asks for."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._integers import limits, round_and_saturate
from .._pool import pool
from ._box import Box, real

Output: TypeAlias = NDArray[Any] | DTypeLike | None


def filtered(
    x: NDArray[Any], box: Box, output: Output, cval: Any, op: str, **fields: Any
) -> NDArray[Any]:
    """`op` is "avg", or one that selects a cell."""
    result = _destination(output, x)
    if not box.axes or x.size == 0:
        np.copyto(result, x, casting="unsafe")
        return result
    if x.dtype == bool and op not in ("max", "min"):
        x = x.view(np.uint8)
    if "constant" in box.pad_mode:
        x, fields["pad_value"] = _with_constant(x, cval, op, result.dtype)
    pooled_type = x.dtype.name
    if op == "avg" and result.dtype.name != pooled_type:
        pooled_type = fields["dtype"] = "float32" if result.dtype.name == "float32" else "float64"
    spec = box.spec(op, **fields)
    if result.dtype.name == pooled_type and not np.may_share_memory(x, result):
        pool(x, spec, out=result)
        return result
    pooled = pool(x, spec)
    if op == "avg" and pooled.dtype.kind == "f" and result.dtype.kind in "biu":
        round_and_saturate(pooled, result.dtype)
    elif pooled.dtype.kind == "f" and result.dtype.kind == "b":
        np.trunc(pooled, out=pooled)  # SciPy converts to bool as to any other integer.
    np.copyto(result, pooled, casting="unsafe")
    return result


def _destination(output: Output, x: NDArray[Any]) -> NDArray[Any]:
    """A new one is in C order whatever the order of `x`, as SciPy's is."""
    if output is None:
        return np.empty(x.shape, x.dtype.newbyteorder("="))
    is_type = isinstance(output, type | np.dtype | str)
    result = np.empty(x.shape, output) if is_type else np.asarray(output)
    if result.dtype.kind not in "biufc" and result.dtype != x.dtype:
        raise RuntimeError(f"output has the type {result.dtype}; use a numeric type")
    if result.shape != x.shape:
        raise RuntimeError(
            f"output has the shape {result.shape}; pass an array of the input's shape, {x.shape}"
        )
    if not result.flags.writeable:
        raise ValueError("output is read-only; pass a writable array")
    return result


def _with_constant(
    x: NDArray[Any], cval: Any, op: str, result_type: np.dtype[Any]
) -> tuple[NDArray[Any], Any]:
    """The input and the pad value, in a type that holds both.

    SciPy's `cval` need not fit the input's type, but the engine's must. SciPy's rank filters
    convert it to that type, and its others compute in float64.
    """
    cval = real("cval", cval)
    if math.isnan(cval) and result_type.kind in "biu":
        raise ValueError(
            f"cval is nan, which a result of {result_type} cannot hold; pass output=float"
        )
    held = _nearest_held(cval, x.dtype)
    if held == cval or (math.isnan(held) and math.isnan(cval)):
        return x, held
    if op == "quantile" and not math.isnan(cval):
        return x, held
    # Rounding keeps the order of values, so a selected one may as well be rounded beforehand.
    is_harmless = op != "avg" or (x.dtype.kind == "f" and math.isfinite(held))
    if is_harmless and result_type.name == x.dtype.name:
        return x, held
    return x.astype(np.float64), float(cval)


def _nearest_held(value: float, dtype: np.dtype[Any]) -> float:
    """Integers are truncated, as SciPy's are."""
    if dtype.kind not in "biu":
        with np.errstate(over="ignore"):
            return float(dtype.type(value))
    low, high = limits(dtype)
    return 0 if math.isnan(value) else int(min(max(value, low), high))
