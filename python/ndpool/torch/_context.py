"""Whether ndpool may stand in for PyTorch on a tensor, given what is watching the call."""

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch.autograd import forward_ad

from ._stats import Declined

# Those whose kernels `enable` has replaced.
enabled_devices: frozenset[str] = frozenset()

_AUTOGRAD = DispatchKey.AutogradFunctionality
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
for _key in _ORDINARY_KEYS:
    _ordinary_bits |= torch._C.DispatchKeySet(_key).raw_repr()


def needs_gradient(x: Tensor) -> bool:
    return x.requires_grad and torch.is_grad_enabled()


def _is_transformed() -> bool:
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def _check_retraced(x: Tensor) -> None:
    """For a captured graph that is run on fake tensors, after the rewrite."""
    from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols

    if has_free_unbacked_symbols(x):
        raise Declined("a size depends on the data")
    # Such a graph enters a dual level without telling Python.
    has_autograd = not torch._C._dispatch_tls_is_dispatch_key_excluded(_AUTOGRAD)
    if has_autograd and torch._unpack_dual(x, 0)[1] is not None:
        raise Declined("forward-mode autograd is at work")


def is_plain(x: Tensor) -> bool:
    """The tensor is dense memory, and nothing but reverse-mode autograd and autocast follows it."""
    keys = torch._C._dispatch_keys(x) | torch._C._dispatch_tls_local_include_set()
    return keys.raw_repr() | _ordinary_bits == _ordinary_bits and forward_ad._current_level < 0


def check_function_call(x: Tensor) -> None:
    """For calls that do not come through the dispatcher, and so would pass its hooks by."""
    if not isinstance(x, Tensor):
        raise Declined("the input is not a tensor")
    if torch.compiler.is_compiling():
        # An exported program must load where ndpool is absent.
        if torch.compiler.is_exporting() or _is_transformed():
            raise Declined("export or a function transform is at work")
        if hasattr(x, "__tensor_flatten__") or x.is_nested or x.layout != torch.strided:
            raise Declined("the input is not a dense tensor")
        if not torch.compiler.is_dynamo_compiling():
            _check_retraced(x)
    elif torch.overrides.has_torch_function((x,)):
        raise Declined("a tensor subclass or a function mode handles the call")
    elif not is_plain(x):
        if _is_transformed():
            raise Declined("a function transform or forward-mode autograd is at work")
        raise Declined("the call is being traced, or the tensor is not dense memory")
    if not x.is_cpu and x.device.type not in enabled_devices:
        raise Declined(f"the input is on the {x.device.type} device")
