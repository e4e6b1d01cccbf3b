"""PyTorch's quantised tensors, which DLPack cannot describe.

Their integers are pooled where they lie, as a plain tensor over the same storage.
"""

from typing import Any

import torch

from . import _core
from ._array_likes import is_quantized_tensor
from ._core import Quantization, Spec

_INTEGER_TYPES = {torch.qint8: torch.int8, torch.quint8: torch.uint8}


def _over(storage_of: Any, empty: Any) -> Any:
    """`empty`, made to view the memory of another tensor of bytes."""
    layout = storage_of.storage_offset(), storage_of.shape, storage_of.stride()
    return empty.set_(storage_of.untyped_storage(), *layout)


def _integers_of(name: str, tensor: Any) -> Any:
    if tensor.dtype not in _INTEGER_TYPES or tensor.qscheme() != torch.per_tensor_affine:
        raise TypeError(
            f"{name} is {tensor.dtype} with the scheme {tensor.qscheme()}; pass qint8 or quint8 "
            f"with one scale for the whole tensor, or {name}.dequantize()"
        )
    return _over(tensor, torch.empty(0, dtype=_INTEGER_TYPES[tensor.dtype], device=tensor.device))


def _output_of(quantization: Quantization) -> tuple[float, int]:
    scale, zero_point = quantization.output_scale, quantization.output_zero_point
    return (
        scale or quantization.scale,
        quantization.zero_point if zero_point is None else zero_point,
    )


def _quantization_for(x: Any, spec: Spec, out: Any) -> Quantization:
    """The spec's own, which must agree with the tensors, or else theirs."""
    own = x.q_scale(), x.q_zero_point()
    wanted = () if out is None else (out.q_scale(), out.q_zero_point())
    given = spec.quantization or Quantization(*own, *wanted)
    for name, theirs, ours in [
        ("x", own, (given.scale, given.zero_point)),
        ("out", wanted, _output_of(given)),
    ]:
        if theirs and theirs != ours:
            raise ValueError(
                f"quantization is {given}, but {name} has the scale {theirs[0]} and the zero point "
                f"{theirs[1]}; give those, or leave quantization out"
            )
    return given


def pool(x: Any, spec: Spec, out: Any, where: Any, weights: Any) -> Any:
    """`ndpool.pool` for a quantised `x`."""
    if not isinstance(spec, Spec):
        return _core.pool(x, spec, out)  # This refuses it.
    if spec.op not in ("avg", "max", "min"):
        raise TypeError(
            f"x is a quantised tensor, which {spec.op} pooling does not take; pass x.dequantize()"
        )
    is_pair = spec.return_indices and isinstance(out, tuple) and len(out) == 2
    values = out[0] if is_pair else out
    if values is not None and not is_quantized_tensor(values):
        raise TypeError(f"x is a quantised tensor but out is not; pass one of type {x.dtype}")
    integers = _integers_of("x", x)
    written: Any = None if values is None else _integers_of("out", values)
    quantization = _quantization_for(x, spec, values)
    spec = _core.with_quantization(spec, quantization)
    result = _core.pool(
        integers, spec, (written, out[1]) if is_pair else written, 0, where, weights
    )
    if values is None:
        floats = torch.empty(0, dtype=torch.float32, device=x.device)
        empty = torch.quantize_per_tensor(floats, *_output_of(quantization), x.dtype)
        values = _over(result[0] if spec.return_indices else result, empty)
    else:
        torch.autograd.graph.increment_version(values)
    return (values, result[1]) if spec.return_indices else values
