"""Not public. `ndpool.__main__` has the command."""

from ._cli import main

__all__ = ["main"]
