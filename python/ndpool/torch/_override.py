"""Replaces the kernels of PyTorch's pooling operators on a device.

The hook sits below autograd, autocast and the function transforms, so those stay PyTorch's own.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from . import _calls, _context
from ._operators import OPERATORS, Operator, Unpooling, aten, open_library
from ._stats import Declined, count_fallback

# Called with the original kernel, the dispatch keys and the operator's arguments.
Kernel = Callable[..., Any]


def _kernel(name: str, ours: Callable[..., Any]) -> Kernel:
    def kernel(original: Any, keys: Any, *arguments: Any) -> Any:
        try:
            return ours(*arguments)
        except Declined as reason:
            count_fallback(name, reason)
        return original(keys, *arguments)

    return kernel


def _backward(operator: Operator, grad: Tensor, x: Tensor, *rest: Any) -> Tensor:
    attributes = list(rest)
    indices = attributes.pop() if operator.returns_indices else None
    if operator.family.startswith("Adaptive"):
        attributes.append(tuple(grad.shape[-operator.rank :]))
    return operator.backward(grad, x, indices, *attributes)


def _backward_kernel(name: str, operator: Operator) -> Kernel:
    kernel = _kernel(f"{name}_backward", partial(_backward, operator))
    if not operator.returns_indices:
        return kernel

    def with_safe_indices(original: Any, keys: Any, *arguments: Any) -> Any:
        def theirs(keys: Any, *arguments: Any) -> Any:
            *others, indices = arguments
            return original(keys, *others, operator.indices_for_their_backward(indices))

        return kernel(theirs, keys, *arguments)

    return with_safe_indices


def _is_ours(x: Tensor) -> bool:
    return _context.is_plain(x) and (x.is_cpu or "cuda" in _context.enabled_devices)


def _max_without_indices(rank: int, original: Any, keys: Any, x: Tensor, *arguments: Any) -> Any:
    """PyTorch would compute indices and throw them away."""
    if _is_ours(x) and not _context.needs_gradient(x):
        try:
            if rank > 1:
                return OPERATORS[f"max_pool{rank}d"].forward(x, *arguments)
            return _calls.max_pool(1, x, *arguments)
        except Declined as reason:
            if rank == 1:  # The others go on to a replaced kernel, which counts them.
                count_fallback("max_pool1d", reason)
    return original(keys, x, *arguments)


def _backend_kernels() -> dict[str, Kernel]:
    kernels = {}
    for name, operator in OPERATORS.items():
        if not operator.drops_indices and not name.startswith("global"):
            kernels[operator.aten_name] = _kernel(name, operator.forward)
            if not isinstance(operator, Unpooling):
                kernels[f"{operator.aten_name}_backward"] = _backward_kernel(name, operator)
    return kernels


# PyTorch builds these from other operators, above autograd.
_COMPOSITE_KERNELS: dict[str, Kernel] = {
    f"max_pool{rank}d": partial(_max_without_indices, rank) for rank in (1, 2, 3)
}


class Override:
    """In place from its making until `remove`."""

    def __init__(self, device: str) -> None:
        backend = device.upper()
        kernels = {(name, backend): kernel for name, kernel in _backend_kernels().items()}
        # Inference mode skips autograd, but every call passes BackendSelect. A backend kernel would
        # not do: it stops the compiler and export from decomposing the operator.
        shared_by_all_devices = ["BackendSelect"] if device == "cpu" else []
        for key in (f"Autograd{backend}", *shared_by_all_devices):
            kernels |= {(name, key): kernel for name, kernel in _COMPOSITE_KERNELS.items()}
        self._names = {name for name, _ in kernels}
        originals = {at: _original(*at) for at in kernels}
        self._library = open_library("aten", "IMPL")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for (name, key), kernel in kernels.items():
                bound = _bound(kernel, originals[name, key])
                self._library.impl(name, bound, key, with_keyset=True, allow_override=True)
        self._forget_dispatch()

    def remove(self) -> None:
        self._library._destroy()
        self._forget_dispatch()

    def _forget_dispatch(self) -> None:
        """The Python dispatcher, which tracing uses, remembers which key had the kernel."""
        for name in self._names:
            aten(name)._dispatch_cache.clear()


def _original(name: str, key: str) -> Callable[..., Any]:
    operator = aten(name)
    if key == "BackendSelect":
        select = torch._C.DispatchKey.BackendSelect
        return lambda keys, *arguments: operator.redispatch(keys.remove(select), *arguments)
    return torch.library.get_kernel(operator, key).call_boxed


def _bound(kernel: Kernel, original: Any) -> Callable[..., Any]:
    def bound(*arguments: Any) -> Any:
        return kernel(original, *arguments)

    # Otherwise a call after a graph break would have the kernel itself compiled.
    return torch.compiler.disable(bound)  # type: ignore[no-any-return, no-untyped-call]
