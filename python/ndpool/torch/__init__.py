"""PyTorch's pooling, run by ndpool.

`enable()` speeds up a model as it is. `functional` and the modules replace single layers.
`pool` and `Pool` train any `Spec`.

>>> import torch
>>> import ndpool.torch
>>> with ndpool.torch.enable():
...     torch.nn.functional.max_pool1d(torch.tensor([[1.0, 5.0, 2.0, 4.0]]), 2)
tensor([[5., 4.]])
"""

try:
    import torch as _torch
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(
        "ndpool.torch needs PyTorch; install it with: pip install 'ndpool[torch]'", name="torch"
    ) from None
if not hasattr(_torch.library, "get_kernel"):
    raise ImportError(
        f"PyTorch {_torch.__version__} is too old for ndpool.torch, which needs 2.9; "
        "upgrade it with: pip install 'ndpool[torch]'"
    )

from .. import _core
from . import functional
from ._modules import (
    AdaptiveAvgPool1d,
    AdaptiveAvgPool2d,
    AdaptiveAvgPool3d,
    AdaptiveMaxPool1d,
    AdaptiveMaxPool2d,
    AdaptiveMaxPool3d,
    AvgPool1d,
    AvgPool2d,
    AvgPool3d,
    LPPool1d,
    LPPool2d,
    LPPool3d,
    MaxPool1d,
    MaxPool2d,
    MaxPool3d,
    MaxUnpool1d,
    MaxUnpool2d,
    MaxUnpool3d,
)
from ._pool import Pool, pool
from ._rois import roi_align, roi_pool
from ._segments import segment_pool
from ._stats import Stats, stats
from ._switch import disable, enable

_core.adopt_loaded_openmp()

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "AvgPool1d",
    "AvgPool2d",
    "AvgPool3d",
    "LPPool1d",
    "LPPool2d",
    "LPPool3d",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
    "Pool",
    "Stats",
    "disable",
    "enable",
    "functional",
    "pool",
    "roi_align",
    "roi_pool",
    "segment_pool",
    "stats",
]
