"""Trains a small JAX network to tell whether a signal of any length holds a spike.

The network has a "same" max pool, and a mean over just the cells before each signal's end.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import ndpool
import ndpool.jax

LONGEST = 32
# The arrays are (batch, time, channels).
PEAKS = ndpool.Spec("max", 4, 1, "same", axes=1)
MEAN = ndpool.Spec("avg", output_size=1, axes=1)

Weights = dict[str, jax.Array]


def score(weights: Weights, signals: Any, valid: Any) -> Any:
    features = jax.nn.relu(signals * weights["gain"] + weights["offset"])
    peaks = ndpool.jax.pool(features, PEAKS, where=valid)
    return ndpool.jax.pool(peaks, MEAN, where=valid)[:, 0] @ weights["score"] + weights["bias"]


def loss(weights: Weights, signals: Any, valid: Any, labels: Any) -> jax.Array:
    return jax.nn.softplus((1 - 2 * labels) * score(weights, signals, valid)).mean()


@jax.jit
def step(weights: Weights, *batch: Any) -> Any:
    gradients = jax.grad(loss)(weights, *batch)
    return jax.tree.map(lambda weight, gradient: weight - 0.5 * gradient, weights, gradients)


def draw_batch(rng: np.random.Generator, size: int) -> tuple[Any, Any, Any]:
    """The cells past a signal's end hold loud noise, which only the mask keeps out."""
    valid = np.arange(LONGEST)[:, None] < rng.integers(8, LONGEST + 1, (size, 1, 1))
    labels = rng.integers(2, size=size)
    signals = rng.normal(size=valid.shape) * np.where(valid, 0.3, 30.0)
    signals[np.arange(size), rng.integers(8, size=size), 0] += 4 * labels
    return signals, valid, labels


def main() -> None:
    rng = np.random.default_rng(0)
    shapes = {"gain": (8,), "offset": (8,), "score": (8,), "bias": ()}
    weights = {name: jnp.asarray(rng.normal(0, 0.5, shape)) for name, shape in shapes.items()}
    for _ in range(300):
        weights = step(weights, *draw_batch(rng, 64))
    signals, valid, labels = draw_batch(rng, 1000)
    print(f"accuracy: {((score(weights, signals, valid) > 0) == labels).mean():.2f}")


if __name__ == "__main__":
    main()
