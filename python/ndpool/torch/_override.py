"""Replaces the kernels of operators in PyTorch's dispatcher, in any namespace."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch

from .. import _torch_private
from ._library import open_library
from ._stats import Declined, count_fallback

# Called with the original kernel, the dispatch keys and the operator's arguments.
Kernel = Callable[..., Any]
# By the operator's name and the dispatch key.
Kernels = Mapping[tuple[str, str], Kernel]


def falling_back(name: str, ours: Callable[..., Any]) -> Kernel:
    """Runs `ours` on the operator's arguments. Where that declines, `stats` counts it as `name`."""

    def kernel(original: Any, keys: Any, *arguments: Any) -> Any:
        try:
            return ours(*arguments)
        except Declined as reason:
            count_fallback(name, reason)
        return original(keys, *arguments)

    return kernel


class Override:
    """In place from its making until `remove`."""

    def __init__(self, namespace: str, kernels: Kernels) -> None:
        packets = getattr(torch.ops, namespace)
        self._operators = {name: getattr(packets, name).default for name, _ in kernels}
        originals = {(name, key): _original(self._operators[name], key) for name, key in kernels}
        self._library = open_library(namespace, "IMPL")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for (name, key), kernel in kernels.items():
                bound = _bound(kernel, originals[name, key])
                self._library.impl(name, bound, key, with_keyset=True, allow_override=True)
        self._forget_dispatch()

    def remove(self) -> None:
        _torch_private.destroy_library(self._library)
        self._forget_dispatch()

    def _forget_dispatch(self) -> None:
        for operator in self._operators.values():
            _torch_private.forget_dispatch(operator)


def _original(operator: Any, key: str) -> Callable[..., Any]:
    if key == "BackendSelect":
        select = torch.DispatchKey.BackendSelect
        return lambda keys, *arguments: operator.redispatch(keys.remove(select), *arguments)
    return torch.library.get_kernel(operator, key).call_boxed


def _bound(kernel: Kernel, original: Any) -> Callable[..., Any]:
    # Otherwise a call after a graph break would have the kernel itself compiled.
    return partial(torch.compiler.disable(kernel), original)  # type: ignore[no-untyped-call]
