"""Turns the replacement of PyTorch's pooling on and off."""

import threading
import warnings
from contextlib import AbstractContextManager, nullcontext

from .. import _torch_private
from . import _aten_kernels, _context, _vision_kernels
from ._operators import has_cuda
from ._override import Override


class _Request(AbstractContextManager[None]):
    """One call of `enable`. Blocks may nest, or overlap on several threads."""

    def __init__(self, devices: set[str]) -> None:
        self.devices = devices

    def __enter__(self) -> None:
        with _lock:
            _requests.add(self)
            _update()

    def __exit__(self, *_: object) -> None:
        with _lock:
            _requests.discard(self)
            _update()


_lock = threading.Lock()
_requests: set[_Request] = set()
_overrides: dict[str, list[Override]] = {}


def _install(device: str) -> list[Override]:
    """One override for each namespace of operators."""
    tables = {
        "aten": _aten_kernels.kernels_for(device),
        "torchvision": _vision_kernels.kernels_for(device),
    }
    return [Override(namespace, kernels) for namespace, kernels in tables.items() if kernels]


def _update() -> None:
    from . import _rewrite  # Importing Inductor takes a second or two.

    devices = frozenset(device for request in _requests for device in request.devices)
    for device in devices - _overrides.keys():
        _overrides[device] = _install(device)
    for device in _overrides.keys() - devices:
        for override in _overrides.pop(device):
            override.remove()
    _context.enabled_devices = devices
    _rewrite.set_active(bool(devices))


def enable(*, cuda: bool = False) -> AbstractContextManager[None]:
    """Has ndpool run PyTorch's pooling, in the whole process, from now on.

    In a `with` statement it lasts until the block ends. CUDA tensors stay with PyTorch unless
    `cuda` is true. Whatever ndpool does not cover falls back to PyTorch, and `stats` says why.

    >>> _ = stats(reset=True)
    >>> with enable():
    ...     _ = torch.nn.MaxPool2d(2)(torch.ones(1, 4, 4))
    >>> print(stats())
    max_pool2d: 1 ran
    """
    if not isinstance(cuda, bool):
        raise TypeError(f"cuda is {cuda!r}; use True or False")
    _torch_private.inductor()
    if _torch_private.missing:
        warnings.warn(
            f"{_torch_private.lack()}, so enable() leaves all pooling to PyTorch; "
            "upgrade ndpool, or use ndpool.torch.pool",
            RuntimeWarning,
            stacklevel=2,
        )
        return nullcontext()
    request = _Request({"cpu", "cuda"} if cuda and has_cuda() else {"cpu"})
    request.__enter__()
    return request


def disable() -> None:
    """Gives PyTorch its own pooling back, however often `enable` was called.

    >>> _ = enable()
    >>> disable()
    """
    with _lock:
        _requests.clear()
        if _overrides:
            _update()
