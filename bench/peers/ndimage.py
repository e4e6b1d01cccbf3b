"""SciPy's maximum and uniform filters, on stride-1 layers of up to four channels."""

from collections.abc import Iterator
from functools import partial

import scipy
from scipy import ndimage

from bench.contender import Form, Library, python_form
from bench.peers.filters import Call, filtering, has_few_channels, is_filter
from bench.problem import Problem
from bench.reference import Array


class Peer(Library):
    version = scipy.__version__
    thread_pool = "none"

    def forms(self, problem: Problem, threads: int) -> Iterator[Form]:
        layer = problem.layer
        if not (has_few_channels(layer) and is_filter(layer) and max(layer.each("stride")) == 1):
            return
        is_max, is_float = layer.reduction == "max", layer.dtype == "float32"
        if not (is_max or is_float):  # Its integer average truncates after each axis.
            return
        function = ndimage.maximum_filter if is_max else ndimage.uniform_filter

        def apply(out: Array) -> Call:
            return partial(
                function,
                problem.full,
                size=[1, 1, *layer.each("kernel")],
                origin=[0, 0, *(axis.before - axis.kernel // 2 for axis in layer.axes)],
                output=out,
                mode="constant",
                cval=float("-inf") if is_max and is_float else 0,
            )

        call = filtering(apply, problem.full, problem.pooled, [1] * problem.full.ndim)
        yield python_form(function.__name__, call, problem)
