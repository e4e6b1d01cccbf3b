"""Draws docs/ops.png from two samples that Matplotlib ships. It needs the `demo` extra."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure
from PIL import Image

import ndpool

WINDOW = 9
OPS = ["avg", "max", "min", "median", "std"]


def samples() -> list[tuple[Any, str]]:
    """Each with its colour map."""
    photograph = Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    heights: Any = cbook.get_sample_data("jacksboro_fault_dem.npz")
    grey = np.asarray(photograph.convert("L"))[40:384, 90:434]
    return [(grey, "gray"), (heights["elevation"][:, :344], "viridis")]


def main() -> None:
    figure = Figure(figsize=(10.8, 3.9), layout="constrained")
    for row, (x, colours) in zip(figure.subplots(2, 1 + len(OPS)), samples(), strict=True):
        results = [ndpool.pool(x, ndpool.Spec(op, (WINDOW, WINDOW), 3)) for op in OPS]
        for plot, title, cells in zip(row, ["input", *OPS], [x, *results], strict=True):
            low, high = (0, cells.max()) if title == "std" else (x.min(), x.max())
            plot.imshow(cells, cmap=colours, vmin=low, vmax=high, interpolation="nearest")
            plot.set_title(title if colours == "gray" else "")
            plot.set_axis_off()
    drawn = io.BytesIO()
    figure.savefig(drawn, dpi=100)
    picture = Path(__file__).parents[1] / "docs/ops.png"
    Image.open(drawn).convert("RGB").quantize(256).save(picture, optimize=True)


if __name__ == "__main__":
    main()
