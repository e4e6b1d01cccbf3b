"""Pooling of regions of interest, with the arguments and the results of torchvision's."""

from collections.abc import Sequence

from ._array_likes import viewed
from ._core import RoiSpec
from ._types import Array, PerAxis, SupportsDLPack

Boxes = SupportsDLPack | Sequence[Sequence[float]]


def _forward(spec: RoiSpec, x: Array, boxes: Boxes, out: Array | None) -> Array:
    result: Array = spec.pool(viewed("x", x), viewed("boxes", boxes), out)
    return result


def _backward(
    spec: RoiSpec, x: Array | tuple[int, ...], grad_output: Array, boxes: Boxes, out: Array | None
) -> Array:
    x = x if isinstance(x, tuple) else viewed("x", x)
    return spec.backward(x, viewed("grad_output", grad_output), viewed("boxes", boxes), out)


def roi_pool(
    x: Array,
    boxes: Boxes,
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    *,
    out: Array | None = None,
) -> Array:
    """RoIPool: rounds each box to whole cells, cuts it into bins, and takes the max of each.

    `x` holds float images of shape (N, C, H, W). Each row of `boxes` is an image's number, then x1,
    y1, x2 and y2, which `spatial_scale` turns into cells. `output_size` gives the bins down and
    across. The result has the shape (boxes, C, bins down, bins across), in the memory order of `x`.
    A bin outside the image gives 0, and NaN is skipped.

    >>> roi_pool(np.arange(16.0).reshape(1, 1, 4, 4), [[0, 0, 0, 3, 1]], (1, 2))
    array([[[[5., 7.]]]])
    """
    return _forward(RoiSpec("max", output_size, spatial_scale), x, boxes, out)


def roi_align(
    x: Array,
    boxes: Boxes,
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """RoIAlign: cuts each box into bins, and averages bilinear samples in each.

    A bin has `sampling_ratio` samples along each side, or if that is 0 or less about one for each
    cell. With `aligned`, the centre of cell i lies at i + 0.5 instead of at i. A sample that lies
    more than a cell outside the image is 0. See `roi_pool` for the other arguments.

    >>> roi_align(np.arange(16.0).reshape(1, 1, 4, 4), [[0, 0, 0, 4, 2]], (1, 2), aligned=True)
    array([[[[2.5, 4.5]]]])
    """
    spec = RoiSpec("bilinear_avg", output_size, spatial_scale, sampling_ratio, aligned)
    return _forward(spec, x, boxes, out)


def roi_pool_backward(
    x: Array,
    grad_output: Array,
    boxes: Boxes,
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    *,
    out: Array | None = None,
) -> Array:
    """The gradient of `roi_pool` with respect to `x`. It has the same bits on every run.

    >>> x = np.array([[[[1.0, 5.0, 2.0]]]])
    >>> roi_pool_backward(x, np.ones((1, 1, 1, 2)), [[0, 0, 0, 2, 0]], (1, 2))
    array([[[[0., 2., 0.]]]])
    """
    return _backward(RoiSpec("max", output_size, spatial_scale), x, grad_output, boxes, out)


def roi_align_backward(
    x: Array | tuple[int, ...],
    grad_output: Array,
    boxes: Boxes,
    output_size: PerAxis,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """The gradient of `roi_align` with respect to `x`, whose shape will do in its place.

    It has the same bits on every run.

    >>> roi_align_backward((1, 1, 1, 3), np.ones((1, 1, 1, 1)), [[0, 0, 0, 1, 0]], 1)
    array([[[[0.5, 0.5, 0. ]]]])
    """
    spec = RoiSpec("bilinear_avg", output_size, spatial_scale, sampling_ratio, aligned)
    return _backward(spec, x, grad_output, boxes, out)
