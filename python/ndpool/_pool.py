"""Pooling by a `Spec`, unpooling, and their gradients."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import _core
from ._array_likes import is_dask_array, is_masked_array, is_quantized_tensor, needs_viewing, viewed
from ._core import Quantization, Spec
from ._types import Array, PadMode, PerAxis, Scalar, Sizes, SupportsDLPack


def pool(
    x: Array,
    spec: Spec,
    *,
    out: Array | tuple[Array, Array] | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
) -> Any:
    """Pools `x` as `spec` says. Every other pooling function is a short way to write it.

    Returns an array of the same kind and memory order as `x`, or (values, indices) if the spec has
    `return_indices`. `out` receives the values, or is a pair that receives both. See `max_pool` for
    `where` and `avg_pool` for `weights`.

    The result for a Dask array is a lazy Dask array. That for a masked array is masked where a
    window has too few valid cells. Whatever else NumPy can view as an array, such as a list or a
    pandas Series, gives a NumPy array. A quantised PyTorch tensor supplies the spec's
    `quantization`, and gives a quantised tensor.

    >>> pool(np.array([1, 5, 2, 4]), Spec("max", kernel=(2,)))
    array([5, 4])
    >>> pool(np.ma.masked_greater([1, 5, 6, 4], 3), Spec("max", kernel=(2,))).tolist()
    [1, None]
    """
    try:
        return _core.pool(x, spec, out, 0, where, weights)
    except TypeError:
        # Asking only now keeps the tests off the path of small calls.
        if (other := _other_pool(x, where, weights)) is None:
            raise
    return other(x, spec, out, where, weights)


def pool_valid_cells(
    x: Array,
    spec: Spec,
    out: Array | tuple[Array, Array] | None,
    missing: Scalar | None,
    min_count: int | None,
    fill_value: Scalar | None,
    pad_mode: PadMode,
    pad_value: Scalar | None,
    where: SupportsDLPack | None,
    weights: SupportsDLPack | None = None,
    quantization: Quantization | None = None,
) -> Any:
    """`pool`, with the keywords that say which cells count and what they stand for.

    Passing them to `Spec` when they are None, or calling `pool` first, would slow small calls.
    """
    if not (missing is min_count is fill_value is pad_value is None and pad_mode is None):
        spec = _core.with_valid_cells(spec, missing, min_count, fill_value, pad_mode, pad_value)
    if quantization is not None:
        spec = _core.with_quantization(spec, quantization)
    try:
        return _core.pool(x, spec, out, 0, where, weights)
    except TypeError:
        if (other := _other_pool(x, where, weights)) is None:
            raise
    return other(x, spec, out, where, weights)


def _other_pool(x: object, where: object, weights: object) -> Callable[..., Any] | None:
    """The function that pools these arrays, if they are of a kind that the engine refuses."""
    if any(map(needs_viewing, (x, where, weights))):
        return _pool_viewed
    if is_quantized_tensor(x):
        from . import _quantized_tensors

        return _quantized_tensors.pool
    if any(map(is_dask_array, (x, where, weights))):
        from . import _dask

        return _dask.pool
    if is_masked_array(x):
        from . import _masked

        return _masked.pool
    return None


def _pool_viewed(x: Any, spec: Spec, out: Any, where: Any, weights: Any) -> Any:
    where, weights = viewed("where", where), viewed("weights", weights)
    return pool(viewed("x", x), spec, out=out, where=where, weights=weights)


def pool_backward(
    x: Array | tuple[int, ...],
    grad_output: Array,
    spec: Spec,
    *,
    indices: SupportsDLPack | None = None,
    out: Array | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
) -> Array:
    """The gradient with respect to `x`, given the gradient with respect to `pool(x, spec)`.

    For max and min, the `indices` of the forward pass save searching the windows again. With them,
    and for avg and sum that skip no cells and have no weights, the values of `x` are not read and
    its shape will do in its place. `where` and `weights` are those of the forward pass.

    `grad_output` has the type of the result, and the gradient that of `x`. Where `x` is a shape,
    the gradient has the type of `grad_output`, or that of `out` if the spec has a `dtype`.

    >>> x = np.array([1.0, 5.0, 2.0, 4.0])
    >>> pool_backward(x, np.array([10.0, 20.0]), Spec("max", kernel=(2,)))
    array([ 0., 10.,  0., 20.])
    >>> pool_backward(x.shape, np.array([10.0, 20.0]), Spec("avg", kernel=(2,)))
    array([ 5.,  5., 10., 10.])
    """
    try:
        return _core.pool_backward(x, grad_output, spec, indices, out, 0, where, weights)
    except TypeError:
        arrays = None if isinstance(x, tuple) else x, grad_output, indices, where, weights
        if not (is_masked_array(x) or any(map(needs_viewing, arrays))):
            raise
    x = x if isinstance(x, tuple) else viewed("x", x)
    grad_output, indices = viewed("grad_output", grad_output), viewed("indices", indices)
    where, weights = viewed("where", where), viewed("weights", weights)
    if not is_masked_array(x):
        return _core.pool_backward(x, grad_output, spec, indices, out, 0, where, weights)
    from . import _masked

    engine = partial(_core.pool_backward, indices=indices)
    gradient: Array = _masked.pool_backward(x, grad_output, spec, out, where, weights, engine)
    return gradient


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
    try:
        return _core.max_unpool(values, indices, output_size, axes, out)
    except TypeError:
        if not (needs_viewing(values) or needs_viewing(indices)):
            raise
    values, indices = viewed("values", values), viewed("indices", indices)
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
    try:
        return _core.max_unpool_backward(grad_output, indices, axes, out)
    except TypeError:
        if not (needs_viewing(grad_output) or needs_viewing(indices)):
            raise
    grad_output, indices = viewed("grad_output", grad_output), viewed("indices", indices)
    return _core.max_unpool_backward(grad_output, indices, axes, out)
