"""The names that ndpool uses and that PyTorch does not promise to keep. No other file has any.

Where a release lacks one, the name here stands for a harmless default and `missing` lists it.
`ndpool.torch.enable` and the drop-in functions then leave all pooling to PyTorch.
"""

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

missing: list[str] = []


def _find(module: str, path: str, default: Any = None) -> Any:
    try:
        found = importlib.import_module(module)
        for name in path.split("."):
            found = getattr(found, name)
    except (ImportError, AttributeError):
        missing.append(f"{module}.{path}")
        return default
    return found


def lack() -> str:
    """The reason for declining, if `missing` is not empty."""
    return f"PyTorch {torch.__version__} lacks {', '.join(missing)}"


# Who is watching a call. The C++ module asks these three and `has_dual_level` too.

count_dispatch_modes: Callable[[], int] = _find("torch._C", "_len_torch_dispatch_stack", int)
is_forward_grad_enabled: Callable[[], bool] = _find("torch._C", "_is_fwd_grad_enabled", bool)
_is_key_excluded = _find("torch._C", "_dispatch_tls_is_dispatch_key_excluded", bool)
_AUTOGRAD = _find("torch", "DispatchKey.AutogradFunctionality")

are_transforms_active: Callable[[], bool] = _find(
    "torch._C", "_are_functorch_transforms_active", bool
)
_tracing_context = _find("torch._guards", "TracingContext.try_get", lambda: None)
_unpack_dual = _find("torch", "_unpack_dual")
_HAS_LEVEL = _find("torch.autograd.forward_ad", "_current_level") is not None
_forward_ad = torch.autograd.forward_ad


def is_below_autograd() -> bool:
    return bool(_is_key_excluded(_AUTOGRAD))


def is_traced_by_compiler() -> bool:
    """In older releases, `torch.compiler.is_compiling` is false while autograd is traced."""
    return _tracing_context() is not None


def has_dual_level() -> bool:
    return _HAS_LEVEL and _forward_ad._current_level >= 0


def has_tangent(x: Tensor) -> bool:
    """Works in a captured graph too, which enters a dual level without telling Python."""
    return not is_below_autograd() and _unpack_dual(x, 0)[1] is not None


# The dispatcher.

without_torch_function: Callable[[], Any] = _find("torch._C", "DisableTorchFunction")
keys_of: Callable[[Tensor], Any] = _find("torch._C", "_dispatch_keys")
included_keys: Callable[[], Any] = _find("torch._C", "_dispatch_tls_local_include_set")
bits_of: Callable[[Any], int] = _find("torch", "DispatchKeySet.raw_repr")
destroy_library: Callable[[Any], None] = _find("torch.library", "Library._destroy")
_find("torch", "ops.aten.max_pool2d.default._dispatch_cache")


def forget_dispatch(operator: Any) -> None:
    """The Python dispatcher, which tracing uses, remembers which key had an operator's kernel."""
    operator._dispatch_cache.clear()


# Pooling.

unpool_output_size: Callable[..., Any] = _find("torch.nn.functional", "_unpool_output_size")
ADAPTIVE_AVERAGE = "_adaptive_avg_pool{}d"
for _rank in (2, 3):
    for _suffix in ("", "_backward"):
        _find("torch", f"ops.aten.{ADAPTIVE_AVERAGE.format(_rank)}{_suffix}")


class Inductor(NamedTuple):
    config: Any
    graph_pass_type: Any
    hash_of_files: Callable[..., Any]
    state: Any

    def is_ahead_of_time(self) -> bool:
        return self.state.aot_compilation is True


@cache
def inductor() -> Inductor:
    """Importing Inductor takes a second or two, so its names join `missing` only now."""
    _find("torch._inductor.config", "pre_grad_custom_pass")
    _find("torch._inductor.virtualized", "V.aot_compilation")
    return Inductor(
        _find("torch._inductor", "config"),
        _find("torch._inductor.custom_graph_pass", "CustomGraphPass"),
        _find("torch._inductor.custom_graph_pass", "get_hash_for_files"),
        _find("torch._inductor.virtualized", "V"),
    )
