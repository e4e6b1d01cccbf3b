"""OpenCV's dilation, box filter and area resize, on layers of up to four channels."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from bench.contender import Form, Library, python_form
from bench.layers import Layer
from bench.peers.filters import Call, filtering, has_few_channels, in_turn, is_filter
from bench.problem import Problem
from bench.reference import Array


def _images(problem: Problem, array: Array) -> list[Array]:
    """Views of rows by columns (by channels). A batch of signals is the rows of one image."""
    stored = problem.in_memory_order(array)
    if not problem.channels_last:
        stored = stored.reshape(-1, *array.shape[2:])
    return [stored] if problem.layer.rank == 1 else list(stored)


def _pair(layer: Layer, field: str, extra: int) -> list[int]:
    return [extra, *layer.each(field)][-2:]


def _filter(layer: Layer, source: Array, target: Array) -> Call:
    kernel, anchor = _pair(layer, "kernel", 1), _pair(layer, "before", 0)[::-1]

    def apply(out: Array) -> Call:
        if layer.reduction == "max":  # The default border never wins.
            return partial(cv2.dilate, source, np.ones(kernel, np.uint8), out, anchor)
        return partial(cv2.blur, source, kernel[::-1], out, anchor, cv2.BORDER_CONSTANT)

    return filtering(apply, source, target, _pair(layer, "stride", 1))


def _resize(source: Array, target: Array) -> Call:
    return partial(cv2.resize, source, target.shape[1::-1], target, 0, 0, cv2.INTER_AREA)


class Peer(Library):
    version = cv2.__version__
    thread_pool = "OpenCV's own"

    def forms(self, problem: Problem, threads: int) -> Iterator[Form]:
        layer = problem.layer
        if not has_few_channels(layer) or layer.rank > 2:
            return
        cv2.setNumThreads(threads)
        pairs = list(
            zip(_images(problem, problem.full), _images(problem, problem.pooled), strict=True)
        )
        tiles = not layer.is_padded and all(
            axis.kernel == axis.stride and axis.output * axis.kernel == axis.input
            for axis in layer.axes
        )
        if layer.reduction == "avg" and tiles:
            yield python_form("resize", in_turn([_resize(*pair) for pair in pairs]), problem)
        elif is_filter(layer):
            label = "dilate" if layer.reduction == "max" else "blur"
            yield python_form(label, in_turn([_filter(layer, *pair) for pair in pairs]), problem)
