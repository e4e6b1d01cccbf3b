"""Defines the custom operators of `torch.ops.ndpool`."""

from collections.abc import Callable
from typing import Any

import torch


def open_library(namespace: str, kind: str) -> Any:
    return torch.library.Library(namespace, kind)  # type: ignore[no-untyped-call]


LIBRARY = open_library("ndpool", "DEF")


def define(name: str, schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    """`kernel` must take any strides, and give its results the strides that `fake` does."""
    # Inductor may then keep the channels-last buffers that it prefers for convolutions.
    LIBRARY.define(name + schema, tags=(torch.Tag.flexible_layout, torch.Tag.pt2_compliant_tag))
    torch.library.register_kernel(f"ndpool::{name}", ("cpu", "cuda"), kernel, lib=LIBRARY)
    torch.library.register_fake(f"ndpool::{name}", fake, lib=LIBRARY)
    return getattr(torch.ops.ndpool, name).default


def define_gradient(operator: Any, save: Callable[..., None], backward: Callable[..., Any]) -> None:
    torch.library.register_autograd(operator, backward, setup_context=save, lib=LIBRARY)


def refuse_gradient(operator: Any) -> None:
    """For an operator that is itself a gradient."""

    def refuse(*_: Any) -> None:
        raise NotImplementedError(f"{operator} has no gradient, so there is no second derivative")

    define_gradient(operator, lambda ctx, inputs, output: None, refuse)
