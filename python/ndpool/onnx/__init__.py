"""An ONNX backend for the pooling operators.

>>> import numpy as np
>>> from onnx.helper import make_node
>>> node = make_node("MaxPool", ["x"], ["y"], kernel_shape=[2], strides=[2])
>>> Backend.run_node(node, [np.array([[[1, 5, 2, 4]]], np.float32)]).y
array([[[5., 4.]]], dtype=float32)
"""

try:
    import onnx as _onnx  # noqa: F401
except ImportError as error:
    raise ImportError(
        "ndpool.onnx needs the module onnx; install it with: pip install 'ndpool[onnx]'"
    ) from error

from ._backend import Backend

__all__ = ["Backend"]
