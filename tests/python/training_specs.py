"""The layers that the tests of `ndpool.torch.pool` and `ndpool.jax.pool` share."""

from typing import NamedTuple

import numpy as np
import pytest

from ndpool import Spec

SHAPE = (2, 3, 7, 8)


class Layer(NamedTuple):
    spec: Spec
    # The shapes of the masks that it has.
    where: tuple[int, ...] | None = None
    weights: tuple[int, ...] | None = None

    def masks(self, convert=np.asarray, seed=0):
        rng, masks = np.random.default_rng(seed), {}
        if self.where is not None:
            masks["where"] = convert(rng.random(self.where) < 0.7)
        if self.weights is not None:
            masks["weights"] = convert(rng.uniform(0.5, 2, self.weights).astype(np.float32))
        return masks


LAYERS = {
    "same max": Layer(Spec("max", (2, 3), 2, "same")),
    "causal min": Layer(Spec("min", (3,), 1, "causal")),
    "reflected max": Layer(Spec("max", (3, 3), 2, 2, pad_mode="reflect")),
    "max beside a constant": Layer(Spec("max", (2, 2), 1, 1, pad_mode="constant", pad_value=0.5)),
    "masked max": Layer(Spec("max", (2, 2), fill_value=0), where=(7, 8)),
    "max of 256 taps": Layer(Spec("max", (16, 16), 3, 7)),
    "masked max of 256 taps": Layer(Spec("max", (16, 16), 5, 15, fill_value=0), where=(8,)),
    "adaptive max": Layer(Spec("max", output_size=(3, None))),
    "max with indices": Layer(Spec("max", 2, return_indices=True, index_dtype="int32")),
    "max with ONNX's indices": Layer(Spec("max", 2, return_indices=True, index_base="tensor")),
    "dilated average": Layer(Spec("avg", 2, 1, 1, 2, count_include_pad=False, ceil_mode=True)),
    "average of channels": Layer(Spec("avg", (2,), 1, axes=(1,), max_rank=4)),
    "masked mean": Layer(Spec("avg", output_size=1, fill_value=0), where=(2, 1, 7, 8)),
    "weighted mean": Layer(Spec("avg", (3, 3), 2, fill_value=0), where=(8,), weights=(3, 7, 1)),
    "mean without NaN": Layer(Spec("avg", (2, 2), missing=float("nan"))),
    "wrapped sum": Layer(Spec("sum", (3,), 2, 2, axes=(-2,), pad_mode="wrap")),
    "true Lp": Layer(Spec("lp", 3, 2, 1, p=3)),
    "blend": Layer(Spec("blend", 2, blend=0.25)),
    "std": Layer(Spec("std", (3, 2), ddof=1)),
    "quantile": Layer(Spec("quantile", 3, 2, q=0.3)),
}
every_layer = pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)


def values_of(result):
    return result[0] if isinstance(result, tuple) else result
