"""Small inputs on which other tools' statistics and wide types have been reported to fail."""

import json
from pathlib import Path

import dask.array as da
import numpy as np
import pytest

import ndpool
from helpers import assert_same

CASES = json.loads((Path(__file__).parents[1] / "data" / "statistics-cases.json").read_text())


def streamed(x, spec, where):
    """Along a new axis where the padding wraps, since a stream's own axis cannot."""
    if spec.pad_mode == "wrap":
        return ndpool.Stream(spec, 0).push(x[None])[0]
    stream = ndpool.Stream(spec, 0)
    masks = [None] * len(x) if where is None else np.split(where, len(x))
    chunks = zip(np.split(x, len(x)), masks, strict=True)
    return np.concatenate([*(stream.push(c, where=mask) for c, mask in chunks), stream.flush()])


def chunked(x, spec, where):
    return ndpool.pool(da.from_array(x, chunks=1), spec, where=where).compute(
        scheduler="synchronous"
    )


@pytest.mark.parametrize("pool", [ndpool.pool, streamed, chunked])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_statistics_case(case, pool):
    # JSON has no NaN.
    keywords = {name: np.nan if value == "nan" else value for name, value in case["args"].items()}
    if "quantization" in keywords:
        keywords["quantization"] = ndpool.Quantization(*keywords["quantization"])
    where = np.array(case["where"], bool) if "where" in case else None
    x = np.array(case["input"], case["dtype"])
    result = pool(x, ndpool.Spec(case["op"], **keywords), where=where)
    expected = np.array(case["expect"]["values"], case["expect"]["dtype"])
    if tolerance := case["expect"]["tolerance"]:
        np.testing.assert_allclose(result, expected, rtol=tolerance, strict=True)
    else:
        assert_same(result, expected)
