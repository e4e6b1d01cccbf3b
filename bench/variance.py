"""Times a rolling standard deviation against polars, on one thread. Prints a Markdown table."""

import argparse
import os

import numpy as np

import ndpool
from bench.least_times import least_times

CELLS = 1 << 22
WINDOWS = (3, 11, 101, 1001, 10_001, 100_001)
PASSES = 7


def _row(window: int) -> str:
    import polars

    x = np.random.default_rng(0).standard_normal(CELLS)
    series = polars.Series(x)
    spec = ndpool.Spec("std", kernel=(window,), stride=1, ddof=1)
    np.testing.assert_allclose(
        ndpool.pool(x, spec), series.rolling_std(window).to_numpy()[window - 1 :], atol=1e-6
    )
    calls = [lambda: series.rolling_std(window), lambda: ndpool.pool(x, spec)]
    theirs, ours = least_times(calls, PASSES)
    return f"| {window:,} | {theirs * 1e3:.0f} | {ours * 1e3:.0f} | {ours / theirs:.2f} |"


def main() -> None:
    argparse.ArgumentParser(prog="scripts/bench-variance", description=__doc__).parse_args()
    os.environ["POLARS_MAX_THREADS"] = "1"  # polars reads it when it is imported.
    import polars

    ndpool.set_num_threads(1)
    print(f"polars {polars.__version__}, {ndpool.build_info()['isa']}, {CELLS:,} float64 values\n")
    print("| Window | polars, ms | ndpool, ms | ndpool / polars |\n|---|---|---|---|")
    for window in WINDOWS:
        print(_row(window), flush=True)


if __name__ == "__main__":
    main()
