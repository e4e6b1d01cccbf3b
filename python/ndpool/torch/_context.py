"""Whether ndpool may stand in for PyTorch on a tensor, given what is watching the call."""

import torch
from torch import DispatchKey, Tensor

from .. import _torch_private
from .._torch_private import bits_of, has_dual_level, included_keys, keys_of
from ._stats import Declined

# Those whose kernels `enable` has replaced.
enabled_devices: frozenset[str] = frozenset()

_ORDINARY_KEYS = (
    DispatchKey.CPU,
    DispatchKey.CUDA,
    DispatchKey.BackendSelect,
    DispatchKey.ADInplaceOrView,
    DispatchKey.AutogradCPU,
    DispatchKey.AutocastCPU,
    DispatchKey.AutocastCUDA,
)
_ordinary_bits = 0
for _key in () if _torch_private.missing else _ORDINARY_KEYS:
    _ordinary_bits |= bits_of(torch.DispatchKeySet(_key))


def needs_gradient(x: Tensor) -> bool:
    return x.requires_grad and torch.is_grad_enabled()


def is_compiling() -> bool:
    return torch.compiler.is_compiling() or _torch_private.is_traced_by_compiler()


def is_transformed() -> bool:
    return _torch_private.are_transforms_active() or has_dual_level()


def _check_retraced(x: Tensor) -> None:
    """For a captured graph that is run on fake tensors, after the rewrite."""
    from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols

    if has_free_unbacked_symbols(x):
        raise Declined("a size depends on the data")
    if _torch_private.has_tangent(x):
        raise Declined("forward-mode autograd is at work")


def is_plain(keys: torch.DispatchKeySet) -> bool:
    """Whether a call is on dense memory, and only reverse-mode autograd and autocast follow it."""
    return bits_of(keys) | _ordinary_bits == _ordinary_bits and not has_dual_level()


def check_function_call(x: Tensor) -> None:
    """For calls that do not come through the dispatcher, and so would pass its hooks by."""
    if not isinstance(x, Tensor):
        raise Declined("the input is not a tensor")
    if _torch_private.missing:
        raise Declined(_torch_private.lack())
    if is_compiling():
        from ._in_graph import is_exporting

        # An exported program must load where ndpool is absent.
        if is_exporting() or is_transformed():
            raise Declined("export or a function transform is at work")
        if hasattr(x, "__tensor_flatten__") or x.is_nested or x.layout != torch.strided:
            raise Declined("the input is not a dense tensor")
        if not torch.compiler.is_dynamo_compiling():
            _check_retraced(x)
    elif torch.overrides.has_torch_function((x,)):
        raise Declined("a tensor subclass or a function mode handles the call")
    elif not is_plain(keys_of(x) | included_keys()):
        if is_transformed():
            raise Declined("a function transform or forward-mode autograd is at work")
        raise Declined("the call is being traced, or the tensor is not dense memory")
    if not x.is_cpu and x.device.type not in enabled_devices:
        raise Declined(f"the input is on the {x.device.type} device")
