"""What `torch.compile` must not trace.

Marking a function imports the compiler, so only code that is being compiled imports this file.
"""

from typing import Any

import torch

from ._spec_transforms import Transformable


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def transformable_pool(*arguments: Any) -> Any:
    return Transformable.apply(*arguments)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def is_exporting() -> bool:
    """Where PyTorch 2.9 traces this question, it answers yes under `torch.compile` too."""
    return torch.compiler.is_exporting()
