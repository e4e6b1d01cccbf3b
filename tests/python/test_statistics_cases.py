"""Small inputs on which other tools' statistics and wide types have been reported to fail."""

import json
from pathlib import Path

import dask.array as da
import numpy as np
import pytest

import ndpool
from helpers import assert_same

CASES = json.loads((Path(__file__).parents[1] / "data" / "statistics-cases.json").read_text())


def streamed(x, spec):
    stream = ndpool.Stream(spec, 0)
    return np.concatenate([*map(stream.push, np.split(x, len(x))), stream.flush()])


def chunked(x, spec):
    return ndpool.pool(da.from_array(x, chunks=1), spec).compute(scheduler="synchronous")


@pytest.mark.parametrize("pool", [ndpool.pool, streamed, chunked])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_statistics_case(case, pool):
    # JSON has no NaN.
    keywords = {name: np.nan if value == "nan" else value for name, value in case["args"].items()}
    result = pool(np.array(case["input"], case["dtype"]), ndpool.Spec(case["op"], **keywords))
    expected = np.array(case["expect"]["values"], case["expect"]["dtype"])
    if tolerance := case["expect"]["tolerance"]:
        np.testing.assert_allclose(result, expected, rtol=tolerance, strict=True)
    else:
        assert_same(result, expected)
