"""Trains a small PyTorch network to tell whether a signal of any length holds a spike.

The network has a "same" max pool, and a mean over just the cells before each signal's end.
"""

from typing import Any

import torch
from torch import Tensor, nn

import ndpool
import ndpool.torch

LONGEST = 32


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Conv1d(1, 8, 1)
        self.peaks = ndpool.torch.Pool(ndpool.Spec("max", 4, 1, "same"))
        self.mean = ndpool.torch.Pool(ndpool.Spec("avg", output_size=1))
        self.score = nn.Linear(8, 1)

    def forward(self, signals: Tensor, valid: Tensor) -> Any:
        peaks = self.peaks(self.features(signals).relu(), where=valid)
        return self.score(self.mean(peaks, where=valid).flatten(1)).flatten()


def draw_batch(size: int) -> tuple[Tensor, Tensor, Tensor]:
    """The cells past a signal's end hold loud noise, which only the mask keeps out."""
    valid = torch.arange(LONGEST) < torch.randint(8, LONGEST + 1, (size, 1, 1))
    labels = torch.randint(2, (size,)).float()
    signals = torch.randn(size, 1, LONGEST) * torch.where(valid, 0.3, 30.0)
    signals[torch.arange(size), 0, torch.randint(8, (size,))] += 4 * labels
    return signals, valid, labels


def main() -> None:
    torch.manual_seed(0)
    model = Classifier()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(150):
        signals, valid, labels = draw_batch(64)
        loss: Any = nn.functional.binary_cross_entropy_with_logits(model(signals, valid), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    signals, valid, labels = draw_batch(1000)
    print(f"accuracy: {((model(signals, valid) > 0) == labels).float().mean():.2f}")


if __name__ == "__main__":
    main()
