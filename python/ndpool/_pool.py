"""Pooling by a `Spec`, unpooling, and their gradients."""

import sys
from typing import Any

from . import _core
from ._core import Spec
from ._types import Array, PerAxis, Scalar, Sizes, SupportsDLPack


def pool(x: Array, spec: Spec, *, out: Array | tuple[Array, Array] | None = None) -> Any:
    """Pools `x` as `spec` says. Every other pooling function is a short way to write it.

    Returns an array of the same kind and memory order as `x`, or (values, indices) if the spec has
    `return_indices`. `out` receives the values, or is a pair that receives both. The result for a
    Dask array is a lazy Dask array.

    >>> pool(np.array([1, 5, 2, 4]), Spec("max", kernel=(2,)))
    array([5, 4])
    """
    try:
        return _core.pool(x, spec, out)
    except TypeError:
        # Asking only now keeps the test off the path of small calls.
        if not _is_dask_array(x):
            raise
    return _pool_lazily(x, spec, out)


def pool_valid_cells(
    x: Array,
    spec: Spec,
    out: Array | tuple[Array, Array] | None,
    missing: Scalar | None,
    min_count: int | None,
    fill_value: Scalar | None,
) -> Any:
    """`pool`, with the three keywords that every pooling function takes.

    Passing them to `Spec` when they are None, or calling `pool` first, would slow small calls.
    """
    if missing is not None or min_count is not None or fill_value is not None:
        spec = _core.with_valid_cells(spec, missing, min_count, fill_value)
    try:
        return _core.pool(x, spec, out)
    except TypeError:
        if not _is_dask_array(x):
            raise
    return _pool_lazily(x, spec, out)


def _pool_lazily(x: Array, spec: Spec, out: object) -> Any:
    from . import _dask

    return _dask.pool(x, spec, out)


def _is_dask_array(x: object) -> bool:
    # The two classes differ when Dask's query planning is on.
    modules = (sys.modules.get(name) for name in ("dask.array", "dask.array.core"))
    return any(isinstance(x, getattr(module, "Array", ())) for module in modules)


def pool_backward(
    x: Array | tuple[int, ...],
    grad_output: Array,
    spec: Spec,
    *,
    indices: SupportsDLPack | None = None,
    out: Array | None = None,
) -> Array:
    """The gradient with respect to `x`, given the gradient with respect to `pool(x, spec)`.

    For max and min, the `indices` of the forward pass save searching the windows again. With them,
    and for avg and sum without `missing` or `min_count`, the values of `x` are not read and its
    shape will do in its place.

    `grad_output` has the type of the result, and the gradient that of `x`. Where `x` is a shape,
    the gradient has the type of `grad_output`, or that of `out` if the spec has a `dtype`.

    >>> x = np.array([1.0, 5.0, 2.0, 4.0])
    >>> pool_backward(x, np.array([10.0, 20.0]), Spec("max", kernel=(2,)))
    array([ 0., 10.,  0., 20.])
    >>> pool_backward(x.shape, np.array([10.0, 20.0]), Spec("avg", kernel=(2,)))
    array([ 5.,  5., 10., 10.])
    """
    return _core.pool_backward(x, grad_output, spec, indices, out)


def max_unpool(
    values: Array,
    indices: SupportsDLPack,
    output_size: Sizes,
    *,
    axes: PerAxis | None = None,
    out: Array | None = None,
) -> Array:
    """Zeros, with each of `values` at its index.

    `output_size` has the lengths of the pooled axes alone, and chooses them as a kernel does. Among
    duplicate indices the last in row-major order is written. An index of -1 writes nothing.

    >>> values, indices = max_pool(np.array([1, 5, 2, 4]), (2,), return_indices=True)
    >>> max_unpool(values, indices, (4,))
    array([0, 5, 0, 4])
    """
    return _core.max_unpool(values, indices, output_size, axes, out)


def max_unpool_backward(
    grad_output: Array,
    indices: SupportsDLPack,
    *,
    axes: PerAxis | None = None,
    out: Array | None = None,
) -> Array:
    """The gradient of `max_unpool` with respect to its values.

    Without `axes`, the pooled axes are all those after the first two. Among duplicate indices only
    the one that was written gets the gradient.

    >>> max_unpool_backward(np.array([10.0, 20.0, 30.0]), np.array([1, 1, 2]), axes=0)
    array([ 0., 20., 30.])
    """
    return _core.max_unpool_backward(grad_output, indices, axes, out)
