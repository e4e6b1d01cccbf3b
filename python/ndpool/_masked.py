"""NumPy's masked arrays.

The values come from a pooling with the inverted mask as `where`. The result's mask comes from a
second pooling of the same windows, since no value can tell a fill value from a result.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Regions, Spec, Stream
from ._regions import Region, tiles, whole
from ._tiles import Operands, gather, pool_tile

# A larger array is pooled a tile at a time, so that its inverted mask is never held whole.
_TILE_BYTES = 8 << 20
# A function of `_core` that pools plain arrays, or gives their gradient.
Engine = Callable[..., Any]
_WINDOW_FIELDS = "kernel", "stride", "padding", "dilation", "rounding", "output_size", "axes"


def coverage_spec(spec: Spec, has_weights: bool) -> Spec:
    """Given `coverage_operands`, its result is 0 exactly where `spec` gives the fill value."""
    modes = spec.pad_mode if isinstance(spec.pad_mode, tuple) else (spec.pad_mode,)
    keywords: dict[str, Any] = {name: getattr(spec, name) for name in _WINDOW_FIELDS}
    keywords |= {"pad_mode": spec.pad_mode, "pad_value": 1 if "constant" in modes else None}
    if has_weights:
        return Spec(spec.op, **keywords, dtype="float32", min_count=spec.min_count, fill_value=0)
    if (spec.min_count or 1) > 1:
        return Spec("max", **keywords, missing=0, min_count=spec.min_count)
    return Spec("max", **keywords, allow_empty_windows=True)


def coverage_operands(spec: Spec, data: Any, where: Any, weights: Any) -> Operands:
    """`where` has the shape of `data`. They may be Dask arrays."""
    if spec.missing is not None and math.isnan(spec.missing):
        where = where & (data == data)
    elif spec.missing is not None:
        where = where & (data != data.dtype.type(spec.missing))
    return where, None if weights is None else where, weights


def _keeping(fill_value: Any, values: NDArray[Any], mask: Any) -> Any:
    """`fill_value` is the input's, which the result keeps if it has the same type."""
    is_kept = fill_value is not None and np.asarray(fill_value).dtype.name == values.dtype.name
    return np.ma.MaskedArray(values, mask, fill_value=fill_value if is_kept else None)


def with_mask(spec: Spec, fill_value: Any, values: NDArray[Any], coverage: NDArray[Any]) -> Any:
    is_ever_filled = _core.fill_value_of(spec, values.dtype, has_masks=True) is not None
    mask = np.logical_not(coverage) if is_ever_filled else np.zeros_like(coverage, bool)
    return _keeping(fill_value, values, mask)


def as_numpy(array: Any) -> Any:
    """`array` is a mask that `check_masks` has accepted."""
    if array is None or isinstance(array, np.ndarray):
        return array
    if str(getattr(array, "dtype", "")).endswith("bfloat16"):
        # NumPy imports no bfloat16. A window of one cell widens it exactly, in any library.
        widened = _core.pool(array[None], Spec("sum", (1,), dtype="float32"), None, 0, None, None)
        return np.from_dlpack(widened)[0, ...]
    return np.from_dlpack(array)


def _operands(x: Any, spec: Spec, where: Any, weights: Any) -> Operands:
    _core.check_masks(spec, x.shape, where, weights)
    if x.dtype.names:
        raise TypeError(f"x has the fields {x.dtype.names}; pool one, as x[{x.dtype.names[0]!r}]")
    data = np.asarray(np.ma.getdata(x))
    valid = np.logical_not(np.ma.getmask(x), out=np.empty_like(data, bool))
    if where is not None:
        valid &= as_numpy(where)
    return data, valid, weights


def own_fill_value(x: Any) -> Any:
    # The public attribute would store a default in `x`, and there is none for bfloat16.
    return getattr(x, "_fill_value", None)


def _data_of(out: Any) -> Any:
    if isinstance(out, list | tuple):
        raise TypeError(
            f"out is a {type(out).__name__}; pass a masked array, or with return_indices a tuple "
            "of one and an array for the indices"
        )
    if out is not None and not isinstance(out, np.ma.MaskedArray):
        raise TypeError(
            "x is a masked array but out is not, so the result's mask would be lost; "
            "pass numpy.ma.asarray(out)"
        )
    return None if out is None else out.data


def _into(out: Any, result: Any) -> Any:
    """`out` already holds the values of `result`."""
    if out is None:
        return result
    is_hard = out.hardmask
    out.soften_mask().mask = result.mask
    return out.harden_mask() if is_hard else out


def _pool_whole(
    x: Any, spec: Spec, out: Any, where: Any, weights: Any, engine: Engine = _core.pool
) -> tuple[Any, ...]:
    """The coverage, the values and any indices."""
    data, valid, weights = _operands(x, spec, where, weights)
    pooled = engine(data, spec, out, 0, valid, weights)
    flags, valid_flags, _ = coverage_operands(spec, data, valid, weights)
    coverage = engine(
        flags, coverage_spec(spec, weights is not None), None, 0, valid_flags, weights
    )
    return coverage, *(pooled if spec.return_indices else (pooled,))


def _pool_in_tiles(x: Any, spec: Spec, where: Any, weights: Any) -> tuple[Any, ...]:
    """As `_pool_whole`."""
    where, weights = as_numpy(where), as_numpy(weights)
    arrays = np.asarray(x.data), np.asarray(x.mask), where, weights

    def read(region: Region) -> Operands:
        parts: list[Any] = [
            each if each is None else gather(each.__getitem__, each.shape, region)
            for each in arrays
        ]
        return _operands(np.ma.MaskedArray(*parts[:2]), spec, *parts[2:])

    def read_coverage(region: Region) -> Operands:
        return coverage_operands(spec, *read(region))

    every = np.array(True)
    regions = Regions(spec, np.empty(0, x.dtype), x.shape, every, weights)
    covering = coverage_spec(spec, weights is not None)
    coverage_regions = Regions(
        covering, every, x.shape, None if weights is None else every, weights
    )
    order = sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis]))
    try:
        tile, piece = regions.choose_tile(_TILE_BYTES, order, (1,) * x.ndim, (1,) * x.ndim)
    except ValueError:  # A window that cannot be cut is larger than a tile.
        return _pool_whole(x, spec, None, where, weights)
    shape = regions.output_shape
    types = [np.dtype(bool), *(each.dtype for each in regions.empty_results())]
    results = tuple(np.empty_like(arrays[0], each, shape=shape) for each in types)
    for outputs in tiles(whole(shape), tile, order):
        parts = pool_tile(coverage_regions, read_coverage, outputs, piece, order)
        parts += pool_tile(regions, read, outputs, piece, order)
        for result, part in zip(results, parts, strict=True):
            result[outputs] = part
    return results


def pool(
    x: Any, spec: Spec, out: Any, where: Any, weights: Any, engine: Engine = _core.pool
) -> Any:
    _core.check_masks(spec, x.shape, where, weights)
    is_pair = spec.return_indices and isinstance(out, tuple) and len(out) == 2
    masked_out = out[0] if is_pair else out
    plain_out = (_data_of(masked_out), out[1]) if is_pair else _data_of(out)
    if x.nbytes > _TILE_BYTES and out is None and engine is _core.pool:
        coverage, values, *indices = _pool_in_tiles(x, spec, where, weights)
    else:
        coverage, values, *indices = _pool_whole(x, spec, plain_out, where, weights, engine)
    result = _into(masked_out, with_mask(spec, own_fill_value(x), values, coverage))
    return (result, *indices) if indices else result


def pool_backward(
    x: Any, grad_output: Any, spec: Spec, out: Any, where: Any, weights: Any, engine: Engine
) -> Any:
    """The gradient is masked where `x` is. A masked entry of `grad_output` passes nothing on."""
    data, valid, weights = _operands(x, spec, where, weights)
    if isinstance(grad_output, np.ma.MaskedArray):
        grad_output = grad_output.filled(0)
    gradient = engine(data, grad_output, spec, out=_data_of(out), where=valid, weights=weights)
    return _into(out, _keeping(own_fill_value(x), gradient, np.ma.getmask(x).copy()))


class MaskedStream:
    """What a `Stream` runs if its first chunk is a masked array."""

    def __init__(self, spec: Spec, axis: int, length: int | None) -> None:
        self.spec = spec
        self.open = partial(Stream, axis=axis, length=length)
        self.values = self.open(spec)
        self.coverage: Stream | None = None
        self.fill_value = None
        self.is_in_step = True

    def push(self, chunk: Any, where: Any, weights: Any) -> Any:
        if not isinstance(chunk, np.ndarray):
            raise TypeError(
                f"chunk is a {type(chunk).__name__}, but the stream's first chunk was a masked "
                "array; pass a NumPy array"
            )
        data, valid, weights = _operands(chunk, self.spec, where, weights)

        def push_coverage() -> Any:
            if self.coverage is None:
                self.coverage = self.open(coverage_spec(self.spec, weights is not None))
                self.fill_value = own_fill_value(chunk)
            flags, valid_flags, _ = coverage_operands(self.spec, data, valid, weights)
            return self.coverage.push(flags, where=valid_flags, weights=weights)

        return self._step(
            partial(self.values.push, data, where=valid, weights=weights), push_coverage
        )

    def flush(self) -> Any:
        assert self.coverage is not None
        return self._step(self.values.flush, self.coverage.flush)

    def _step(self, step_values: Callable[[], Any], step_coverage: Callable[[], Any]) -> Any:
        if not self.is_in_step:
            raise ValueError("the stream was interrupted between its values and its mask; reset it")
        pooled = step_values()
        self.is_in_step = False
        coverage = step_coverage()
        self.is_in_step = True
        values, *indices = pooled if self.spec.return_indices else (pooled,)
        result = with_mask(self.spec, self.fill_value, values, coverage)
        return (result, *indices) if indices else result
