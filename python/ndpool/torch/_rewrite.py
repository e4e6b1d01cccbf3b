"""Points the pooling calls of a `torch.compile` graph at `functional`.

Inductor generates its own pooling loops, and never reaches a replaced kernel. The rewrite comes
before autograd is traced, because afterwards a max gradient is no longer recognisable.
"""

from pathlib import Path
from typing import Any

import torch
from torch._inductor import config
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files

from . import _context, functional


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


class _Rewrite(CustomGraphPass):
    def __call__(self, graph: torch.fx.Graph) -> None:
        from torch._inductor.virtualized import V

        # A model compiled ahead of time runs where there is no Python.
        if not _context.enabled_devices or V.aot_compilation is True:
            return
        for node in graph.nodes:
            if node.op == "call_function" and not {"out", "self"} & node.kwargs.keys():
                node.target = _REPLACEMENTS.get(node.target, node.target)

    def uuid(self) -> Any:
        """Keeps Inductor's cache of rewritten graphs apart from the others."""
        sources = tuple(sorted(map(str, Path(__file__).parent.glob("*.py"))))
        return get_hash_for_files(sources, " ".join(sorted(_context.enabled_devices)))


def set_active(active: bool) -> None:
    """Leaves the user's own passes in place. Inductor's settings belong to the calling thread."""
    current = config.pre_grad_custom_pass
    listed = current if isinstance(current, list | tuple) else [current]
    passes: list[Any] = [p for p in listed if p is not None and not isinstance(p, _Rewrite)]
    if active:
        passes.append(_Rewrite())
    config.pre_grad_custom_pass = passes if len(passes) > 1 else next(iter(passes), None)
