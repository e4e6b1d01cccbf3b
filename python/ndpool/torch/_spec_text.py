"""Reads a `Spec` back from its `repr`, which is how it passes through PyTorch's operators.

That text holds every keyword, is the same in every process, and shows in graphs and profiles.
`Spec._text` gives it in the one way that `torch.compile` can trace.
"""

import ast
from functools import lru_cache
from typing import Any

import ndpool

from .._core import Spec


def _value_of(node: ast.expr) -> Any:
    """A literal, or a call of `float` or of a public class. A saved graph may hold any text."""
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
        return ast.literal_eval(node)
    name = node.func.id
    kind = getattr(ndpool, name) if name in ndpool.__all__ else {"float": float}.get(name)
    if not isinstance(kind, type):
        raise ValueError(f"{name} is not one of ndpool's classes")
    keywords = {str(each.arg): _value_of(each.value) for each in node.keywords}
    return kind(*map(_value_of, node.args), **keywords)


@lru_cache(maxsize=256)
def read(text: str) -> Spec:
    try:
        spec = _value_of(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError):
        spec = None
    if not isinstance(spec, Spec):
        raise ValueError(f"spec is {text!r}; give the repr of an ndpool.Spec")
    return spec
