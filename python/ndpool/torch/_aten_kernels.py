"""The kernels that `enable` gives PyTorch's own pooling operators.

Most sit below autograd, autocast and the function transforms, so those stay PyTorch's own.
"""

from functools import partial
from typing import Any

from torch import Tensor

from . import _context, _fractional, _routing
from ._calls import max_pool
from ._gradient import TrackedByTapNumbers
from ._operators import NUMBERING, OPERATORS, Operator, Unpooling
from ._override import Kernel, Kernels, falling_back
from ._stats import Declined, count_fallback


def _backward(operator: Operator, grad: Tensor, x: Tensor, *rest: Any) -> Tensor:
    attributes = list(rest)
    indices = attributes.pop() if operator.returns_indices else None
    if operator.family.startswith("Adaptive"):
        attributes.append(tuple(grad.shape[-operator.rank :]))
    return operator.backward(grad, x, indices, *attributes)


def _backward_kernel(name: str, operator: Operator) -> Kernel:
    kernel = falling_back(f"{name}_backward", partial(_backward, operator))
    if not operator.returns_indices:
        return kernel

    def with_safe_indices(original: Any, keys: Any, *arguments: Any) -> Any:
        def theirs(keys: Any, *arguments: Any) -> Any:
            *others, indices = arguments
            return original(keys, *others, operator.indices_for_their_backward(indices))

        return kernel(theirs, keys, *arguments)

    return with_safe_indices


def _max_kernel(rank: int) -> Kernel:
    """PyTorch would compute indices, and then throw them away or keep them and the input."""
    plain = OPERATORS[f"max_pool{rank}d"]

    def kernel(original: Any, keys: Any, x: Tensor, *arguments: Any) -> Any:
        if _context.is_plain(keys) and (x.is_cpu or "cuda" in _context.enabled_devices):
            is_tracked = _context.needs_gradient(x)
            try:
                if not is_tracked:
                    return plain.forward(x, *arguments) if rank > 1 else max_pool(1, x, *arguments)
                if _routing.is_worth_tap_numbers(x):
                    if rank == 1:
                        return max_pool(1, x, *arguments)
                    return TrackedByTapNumbers.apply(NUMBERING[plain.name], x, *arguments)[0]
            except Declined as reason:
                # The others go on to a replaced kernel, which counts them.
                if rank == 1 and not is_tracked:
                    count_fallback(plain.name, reason)
        return original(keys, x, *arguments)

    return kernel


def kernels_for(device: str) -> Kernels:
    backend = device.upper()
    kernels = {}
    for name, operator in OPERATORS.items():
        if not operator.drops_indices and not name.startswith("global"):
            kernels[operator.aten_name, backend] = falling_back(name, operator.forward)
            if not isinstance(operator, Unpooling):
                kernels[f"{operator.aten_name}_backward", backend] = _backward_kernel(
                    name, operator
                )
    for rank in (2, 3) if device == "cpu" else ():
        name = f"fractional_max_pool{rank}d"
        kernels[name, backend] = falling_back(name, partial(_fractional.aten_kernel, rank))
    # PyTorch builds a max without indices from other operators, above autograd. Inference mode
    # skips autograd, but every call passes BackendSelect. A backend kernel would not do: it stops
    # the compiler and export from decomposing the operator.
    shared_by_all_devices = ["BackendSelect"] if device == "cpu" else []
    for key in (f"Autograd{backend}", *shared_by_all_devices):
        kernels |= {(f"max_pool{rank}d", key): _max_kernel(rank) for rank in (1, 2, 3)}
    return kernels
