"""Objects that are neither NumPy nor DLPack arrays, but that NumPy can view as arrays."""

import sys
from typing import Any

import numpy as np

MAX_RANK = 8


def is_masked_array(x: object) -> bool:
    return isinstance(x, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def is_dask_array(x: object) -> bool:
    # The two classes differ when Dask's query planning is on.
    modules = (sys.modules.get(name) for name in ("dask.array", "dask.array.core"))
    return any(isinstance(x, getattr(module, "Array", ())) for module in modules)


def is_quantized_tensor(x: object) -> bool:
    return isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ())) and getattr(
        x, "is_quantized", False
    )


def needs_viewing(x: object) -> bool:
    """False for None, which stands for an argument that is not given.

    NumPy could view a Dask array too, but only by computing all of it.
    """
    is_array = hasattr(x, "__dlpack__") or hasattr(type(x), "__dlpack_c_exchange_api__")
    return not (x is None or is_array or is_dask_array(x))


def viewed(name: str, x: Any) -> Any:
    """`x` as an array of a kind that the pooling functions read. `name` is the argument's."""
    if not needs_viewing(x):
        return x
    try:
        # `asarray` would drop the mask of a NetCDF variable, and both would drop those in a list.
        if _holds_masked_arrays(x):
            return np.ma.stack([viewed(name, each) for each in x])
        array = np.asanyarray(x)
    except (TypeError, ValueError) as error:
        raise _refusal(name, x, f" ({error})") from error
    if array.dtype == object and array.ndim == 0:
        raise _refusal(name, x, "")
    return array


def _holds_masked_arrays(x: object, depth: int = MAX_RANK) -> bool:
    if depth == 0 or not isinstance(x, list | tuple):
        return False
    # The set of types is far quicker to walk than a long list of numbers.
    if all(issubclass(each, int | float | np.generic) for each in set(map(type, x))):
        return False
    return any(is_masked_array(each) or _holds_masked_arrays(each, depth - 1) for each in x)


def _refusal(name: str, x: object, reason: str) -> TypeError:
    return TypeError(
        f"{name} is a {type(x).__name__} that NumPy cannot view as an array{reason}; "
        "pass a dense, rectangular array of numbers"
    )
