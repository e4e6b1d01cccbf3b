"""What `torch.compile` puts in its graph without tracing it.

Marking a function imports the compiler, so only code that is being compiled imports this file.
"""

from typing import Any

import torch

from ._spec_transforms import Transformable


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def transformable_pool(*arguments: Any) -> Any:
    return Transformable.apply(*arguments)
