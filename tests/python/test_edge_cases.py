"""Small inputs, one for each kind of fault that has been reported against other pooling code."""

import json
from pathlib import Path

import numpy as np
import pytest

import ndpool
from helpers import LAYOUTS, assert_close, assert_same

CASES = json.loads((Path(__file__).parents[1] / "data" / "edge-cases.json").read_text())


def to_array(values, shape, dtype):
    if isinstance(values, dict):
        return np.full(shape, values["fill"], dtype)
    return np.array([float(value) for value in values]).astype(dtype).reshape(shape)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_edge_case(case, layout):
    arrange, expect, arguments = LAYOUTS[layout], case["expect"], case["args"]
    function = getattr(ndpool, case["op"])
    x = arrange(to_array(case["input"], case["shape"], case["dtype"]))
    if "error" in expect:
        with pytest.raises(ValueError, match="axis 2"):
            function(x, **arguments)
        return

    result = function(x, **arguments)
    assert result.dtype == x.dtype
    if case["op"] == "max_pool" or x.dtype.kind == "i":
        assert_same(result, to_array(expect["values"], expect["shape"], x.dtype))
    else:
        assert_close(result, to_array(expect["values"], expect["shape"], float))

    if "indices" in expect:
        values, indices = function(x, **arguments, return_indices=True)
        assert_same(values, result)
        assert_same(indices, to_array(expect["indices"], expect["shape"], np.int64))
    if "grad_input" in expect:
        spec = ndpool.Spec(case["op"].split("_")[-2], **arguments)
        ones = arrange(np.ones(expect["shape"], x.dtype))
        gradient = ndpool.pool_backward(x, ones, spec)
        assert_close(gradient, to_array(expect["grad_input"], x.shape, float))
        if "indices" in expect:
            assert_same(ndpool.pool_backward(x, ones, spec, indices=indices), gradient)
