"""Runs MaxRoiPool and RoiAlign."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import RoiSpec
from ._nodes import attributes_of

_METHODS = {b"avg": "bilinear_avg", b"max": "bilinear_max"}
# Whether the boxes are aligned.
_TRANSFORMATIONS = {b"half_pixel": True, b"output_half_pixel": False}


def _check_names(attributes: dict[str, Any], known: Collection[str]) -> None:
    if unknown := [name for name in attributes if name not in known]:
        raise ValueError(f"it has the attribute {unknown[0]!r}; use only {', '.join(known)}")


def _chosen(attributes: dict[str, Any], name: str, choices: dict[bytes, Any]) -> Any:
    if (given := attributes[name]) not in list(choices):
        names = " or ".join(each.decode() for each in choices)
        raise ValueError(f"{name} is {given!r}; use {names}")
    return choices[given]


def prepare_max_roi_pool(node: Any, opset: int) -> Callable[..., Any]:
    attributes = attributes_of(node)
    _check_names(attributes, ("pooled_shape", "spatial_scale"))
    if not isinstance(bins := attributes.get("pooled_shape"), list):
        raise ValueError(f"pooled_shape is {bins!r}; give the bins down and across")
    return partial(RoiSpec("max", bins, attributes.get("spatial_scale", 1.0)).pool, out=None)


def prepare_roi_align(node: Any, opset: int) -> Callable[..., Any]:
    attributes = attributes_of(node)
    if opset < 10:
        raise ValueError(f"opset {opset} lacks it; use opset 10 or later")
    defaults: dict[str, Any] = {
        "mode": b"avg",
        "output_height": 1,
        "output_width": 1,
        "sampling_ratio": 0,
        "spatial_scale": 1.0,
    }
    transformation = "coordinate_transformation_mode"
    if opset >= 16:
        defaults[transformation] = b"half_pixel"
    _check_names(attributes, defaults)
    given = defaults | attributes
    spec = RoiSpec(
        _chosen(given, "mode", _METHODS),
        (given["output_height"], given["output_width"]),
        given["spatial_scale"],
        given["sampling_ratio"],
        opset >= 16 and _chosen(given, transformation, _TRANSFORMATIONS),
    )
    return partial(_align, spec)


def _align(spec: RoiSpec, x: NDArray[Any], rois: NDArray[Any], images: NDArray[Any]) -> Any:
    if images.ndim != 1 or rois.shape != (len(images), 4):
        raise ValueError(
            f"rois has shape {rois.shape} and batch_indices {images.shape}; give (K, 4) and (K,)"
        )
    return spec.pool(x, np.column_stack((images, rois.astype(np.float64))), None)
