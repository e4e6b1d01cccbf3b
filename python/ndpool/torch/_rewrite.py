"""Points the pooling calls of a `torch.compile` graph at `functional`.

Inductor generates its own pooling loops, and never reaches a replaced kernel. The rewrite comes
before autograd is traced, because afterwards a max gradient is no longer recognisable.
"""

from pathlib import Path
from typing import Any

import torch

from .. import _torch_private
from . import _context, functional

_INDUCTOR = _torch_private.inductor()


def _replacements() -> dict[Any, Any]:
    table: dict[Any, Any] = {}
    for name in functional.__all__:
        spellings = [getattr(torch.nn.functional, name)]
        # Elsewhere, the other names take other arguments or give other results.
        if name.startswith(("max_pool", "avg_pool", "adaptive_avg_pool")):
            packet = getattr(torch.ops.aten, name)
            spellings += [packet, packet.default, getattr(torch, name, packet)]
        table |= dict.fromkeys(spellings, getattr(functional, name))
    return table


_REPLACEMENTS = _replacements()


class _Rewrite(_INDUCTOR.graph_pass_type):  # type: ignore[misc, name-defined]
    """Runs the user's own passes first, since older releases take only one pass."""

    def __init__(self, earlier: list[Any]) -> None:
        self.earlier = earlier

    def __call__(self, graph: torch.fx.Graph) -> None:
        for each in self.earlier:
            each(graph)
        # A model compiled ahead of time runs where there is no Python.
        if not _context.enabled_devices or _INDUCTOR.is_ahead_of_time():
            return
        for node in graph.nodes:
            if node.op == "call_function" and not {"out", "self"} & node.kwargs.keys():
                node.target = _REPLACEMENTS.get(node.target, node.target)

    def uuid(self) -> Any:
        """Keeps Inductor's cache of rewritten graphs apart from the others."""
        earlier = [each.uuid() if hasattr(each, "uuid") else None for each in self.earlier]
        if not all(earlier):
            return None
        sources = tuple(sorted(map(str, Path(__file__).parent.glob("*.py"))))
        return _INDUCTOR.hash_of_files(sources, repr([sorted(_context.enabled_devices), earlier]))


def set_active(active: bool) -> None:
    """Leaves the user's own passes in place. Inductor's settings belong to the calling thread."""
    current = _INDUCTOR.config.pre_grad_custom_pass
    passes: list[Any] = []
    for each in current if isinstance(current, list | tuple) else [current]:
        if each is not None:
            passes += each.earlier if isinstance(each, _Rewrite) else [each]
    if active:
        passes = [_Rewrite(passes)]
    _INDUCTOR.config.pre_grad_custom_pass = passes if len(passes) > 1 else next(iter(passes), None)
