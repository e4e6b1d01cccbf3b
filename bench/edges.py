"""Times the pad modes on one thread. Prints Markdown tables."""

import argparse
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ndpool
from bench.least_times import least_times

SIDE = 2048
PASSES = 15
# Each with SciPy's name for it.
MODES = {
    "constant": "constant",
    "edge": "nearest",
    "reflect": "mirror",
    "symmetric": "reflect",
    "wrap": "wrap",
}
# The op, the window's side, its stride and the type.
FILTERS = [
    ("max", 3, 1, "uint8"),
    ("max", 3, 1, "float32"),
    ("max", 3, 2, "float32"),
    ("avg", 3, 1, "float32"),
    ("avg", 15, 1, "float32"),
    ("max", 101, 1, "float32"),
]


def _image(dtype: str) -> NDArray[Any]:
    return (np.random.default_rng(0).random((SIDE, SIDE), np.float32) * 256).astype(dtype)


def _modes_row(op: str, side: int, stride: int, dtype: str) -> str:
    from scipy import ndimage

    x = _image(dtype)
    specs = [
        ndpool.Spec(op, (side, side), stride, side // 2, pad_mode=mode) for mode in (None, *MODES)
    ]
    out = ndpool.pool(x, specs[0])
    reference = {"max": ndimage.maximum_filter, "avg": ndimage.uniform_filter}[op]
    for spec, mode in zip(specs[1:], MODES.values(), strict=True):
        expected = reference(x, side, mode=mode)[::stride, ::stride]
        np.testing.assert_allclose(ndpool.pool(x, spec), expected, rtol=0, atol=1e-3)
    plain, *times = least_times([partial(ndpool.pool, x, s, out=out) for s in specs], PASSES)
    ratios = " | ".join(f"{each / plain:.2f}" for each in times)
    return f"| {op} {side}x{side}, stride {stride}, {dtype} | {plain * 1e3:.3g} | {ratios} |"


def _blur_row(side: int) -> str:
    import cv2

    x = _image("float32")
    spec = ndpool.Spec("avg", (side, side), 1, side // 2, pad_mode="reflect")
    np.testing.assert_allclose(ndpool.pool(x, spec), cv2.blur(x, (side, side)), rtol=0, atol=1e-3)
    out = ndpool.pool(x, spec)
    calls = [partial(ndpool.pool, x, spec, out=out), partial(cv2.blur, x, (side, side), out)]
    ours, theirs = least_times(calls, PASSES)
    return f"| {side}x{side} | {ours * 1e3:.3g} | {theirs * 1e3:.3g} | {theirs / ours:.2f} |"


def main() -> None:
    argparse.ArgumentParser(prog="scripts/bench-edges", description=__doc__).parse_args()
    import cv2

    cv2.setNumThreads(1)
    ndpool.set_num_threads(1)
    print(f"{ndpool.build_info()['isa']}, {SIDE}x{SIDE}. Each mode's time / that of no mode:\n")
    print(f"| Pooling | No mode, ms | {' | '.join(MODES)} |\n{'|---' * (len(MODES) + 2)}|")
    for row in FILTERS:
        print(_modes_row(*row), flush=True)
    print(f"\nThe reflected mean of float32, against cv2.blur of OpenCV {cv2.__version__}:\n")
    print("| Window | ndpool, ms | OpenCV, ms | Speed-up |\n|---|---|---|---|")
    for side in (3, 7, 15, 31, 101):
        print(_blur_row(side), flush=True)


if __name__ == "__main__":
    main()
