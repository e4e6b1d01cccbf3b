"""Times whole PyTorch blocks with and without `ndpool.torch.enable()`. Prints a Markdown table."""

import argparse
import contextlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

import ndpool.torch

LEAST_ROUNDS = 5
TURN_SECONDS = 0.05


def _convolution(inputs: int, outputs: int) -> nn.Module:
    layers = nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs), nn.SiLU()
    return nn.Sequential(*layers)


class SpatialPyramid(nn.Module):
    """YOLO's SPPF: three chained 5x5 maxima between two pointwise convolutions."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.narrow = _convolution(channels, channels // 2)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.merge = _convolution(channels * 2, channels)

    def forward(self, x: Tensor) -> Any:
        scales = [self.narrow(x)]
        for _ in range(3):
            scales.append(self.pool(scales[-1]))
        return self.merge(torch.cat(scales, 1))


class PoolFormerBlock(nn.Module):
    """A 3x3 average mixes the tokens, and a pointwise MLP the channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.GroupNorm(1, channels) for _ in range(2))
        self.scales = nn.Parameter(torch.full((2, channels, 1, 1), 0.5))
        self.pool = nn.AvgPool2d(3, 1, 1, count_include_pad=False)
        self.mlp = nn.Sequential(
            nn.Conv2d(channels, 4 * channels, 1), nn.GELU(), nn.Conv2d(4 * channels, channels, 1)
        )

    def forward(self, x: Tensor) -> Any:
        tokens = self.norms[0](x)
        x = x + self.scales[0] * (self.pool(tokens) - tokens)
        return x + self.scales[1] * self.mlp(self.norms[1](x))


class KeypointSuppression(nn.Module):
    """SuperPoint's: keeps 9x9 maxima, then twice more the maxima of what they leave uncovered."""

    def forward(self, scores: Tensor) -> Tensor:
        def spread(x: Tensor) -> Tensor:
            return functional.max_pool2d(x, 9, 1, 4)

        kept = scores == spread(scores)
        for _ in range(2):
            covered = spread(kept.float()) > 0
            rest = scores.masked_fill(covered, 0)
            kept = kept | ((rest == spread(rest)) & ~covered)
        return scores * kept


class BoundaryLoss(nn.Module):
    """F3Net's: cross-entropy and IoU, weighted by how far a 31x31 average is from the mask."""

    mask: Tensor

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        blobs = functional.interpolate(torch.randn(*shape[:2], 8, 8), shape[2:], mode="bilinear")
        self.register_buffer("mask", (blobs > 0).float())

    def forward(self, logits: Tensor) -> Tensor:
        mask, plane = self.mask, (2, 3)
        weight = 1 + 5 * (functional.avg_pool2d(mask, 31, 1, 15) - mask).abs()
        entropy = functional.binary_cross_entropy_with_logits(logits, mask, reduction="none")
        predicted = logits.sigmoid()
        shared = (predicted * mask * weight).sum(plane)
        union = ((predicted + mask) * weight).sum(plane) - shared
        mean_entropy = (weight * entropy).sum(plane) / weight.sum(plane)
        return (mean_entropy + 1 - (shared + 1) / (union + 1)).mean()


def _network(name: str, **keywords: Any) -> Callable[[Sequence[int]], nn.Module]:
    """One of torchvision's, untrained, and without dropout, so that two runs can be compared."""

    def make(_: Sequence[int]) -> Any:
        import torchvision

        network = torchvision.models.get_model(name, **keywords)
        for layer in network.modules():
            if isinstance(layer, nn.Dropout):
                layer.p = 0
        return network

    return make


@dataclass(frozen=True)
class Block:
    title: str
    shape: tuple[int, ...]
    make: Callable[[Sequence[int]], nn.Module]


BLOCKS = {
    "sppf": Block("YOLO SPPF", (4, 512, 20, 20), lambda shape: SpatialPyramid(shape[1])),
    "poolformer": Block("PoolFormer block", (4, 64, 56, 56), lambda s: PoolFormerBlock(s[1])),
    "nms": Block("9x9 keypoint suppression", (1, 1, 480, 640), lambda _: KeypointSuppression()),
    "loss": Block("31x31 boundary loss", (4, 1, 352, 352), BoundaryLoss),
    "resnet": Block("All of ResNet-18", (4, 3, 224, 224), _network("resnet18")),
    "googlenet": Block(
        "All of GoogLeNet",
        (4, 3, 224, 224),
        _network("googlenet", aux_logits=False, init_weights=False),
    ),
    "squeezenet": Block("All of SqueezeNet 1.1", (4, 3, 224, 224), _network("squeezenet1_1")),
    "video": Block("All of S3D, for video", (1, 3, 16, 224, 224), _network("s3d")),
    "stem": Block("A lone 3x3/2 max", (8, 64, 112, 112), lambda _: nn.MaxPool2d(3, 2, 1)),
    "global": Block("A lone global max", (8, 64, 56, 56), lambda _: nn.AdaptiveMaxPool2d(1)),
    "tiny": Block(
        "A lone 2x2 max, for the cost of a call", (1, 1, 4, 4), lambda _: nn.MaxPool2d(2)
    ),
}


def _step(model: Any, x: Tensor, training: bool) -> Callable[[], list[Tensor]]:
    """Inference, or the result and the gradients of the input and of every parameter."""
    if not training:
        return torch.inference_mode()(lambda: [model(x)])
    leaves = [x.detach().requires_grad_(), *model.parameters()]

    def train() -> list[Tensor]:
        y = model(leaves[0])
        return [y.detach(), *torch.autograd.grad(y, leaves, y.detach())]

    return train


def _saved_megabytes(step: Callable[[], Any]) -> float:
    """The memory that autograd keeps from the forward pass for the backward one."""
    sizes: dict[int, int] = {}

    def note(saved: Tensor) -> Tensor:
        sizes[saved.untyped_storage().data_ptr()] = saved.untyped_storage().nbytes()
        return saved

    with torch.autograd.graph.saved_tensors_hooks(note, lambda saved: saved):
        step()
    return sum(sizes.values()) / 1e6


def _turn(step: Callable[[], Any]) -> Iterator[float]:
    step()  # The other contender has had the caches.
    deadline = time.perf_counter() + TURN_SECONDS
    while True:
        start = time.perf_counter()
        step()
        yield (end := time.perf_counter()) - start
        if end > deadline:
            return


def _compared(results: list[Tensor]) -> list[Tensor]:
    """The parameters' gradients share one scale, as some are zero but for rounding."""
    parameters = [each.flatten() for each in results[2:]]
    return results[:2] + ([torch.cat(parameters)] if parameters else [])


def _race(theirs: Callable[[], Any], ours: Callable[[], Any], seconds: float) -> list[float]:
    """Checks that both agree and that ndpool ran, then gives each one's median over turns."""
    expected = _compared(theirs())
    ndpool.torch.stats(reset=True)
    with ndpool.torch.enable():
        for actual, wanted in zip(_compared(ours()), expected, strict=True):
            torch.testing.assert_close(
                actual, wanted, rtol=0, atol=1e-4 * float(wanted.abs().max())
            )
    if not ndpool.torch.stats().ran:
        raise SystemExit(f"error: ndpool did not run\n{ndpool.torch.stats()}")
    turns: tuple[list[float], list[float]] = [], []
    contexts: list[Callable[[], Any]] = [contextlib.nullcontext, ndpool.torch.enable]
    deadline = time.perf_counter() + seconds
    while len(turns[0]) < (LEAST_ROUNDS if seconds else 1) or time.perf_counter() < deadline:
        for step, context, taken in zip((theirs, ours), contexts, turns, strict=True):
            with context():
                taken.append(statistics.median(_turn(step)))
    return [statistics.median(taken) for taken in turns]


def _rows(block: Block, options: argparse.Namespace) -> Iterator[list[str]]:
    last = torch.channels_last if len(block.shape) == 4 else torch.channels_last_3d
    layouts = {"first": torch.contiguous_format, "last": last}
    for layout, memory_format in list(layouts.items())[: 1 if block.shape[1] == 1 else 2]:
        for training in (False, True):
            torch.manual_seed(0)
            model: Any = block.make(block.shape)
            model.train(training).to(memory_format=memory_format)
            x = torch.rand(block.shape).contiguous(memory_format=memory_format)
            models = [model, model]
            if options.compile:
                torch.compiler.reset()
                # Each is compiled at its first call, and unequal options keep the two apart.
                settings = {"comment_origin": False}, {"comment_origin": True}
                models = [torch.compile(model, fullgraph=True, options=dict(s)) for s in settings]
            theirs, ours = (_step(each, x, training) for each in models)
            before, after = _race(theirs, ours, options.seconds)
            saved = ""
            if training:
                with ndpool.torch.enable():
                    kept = _saved_megabytes(ours)
                saved = f"{_saved_megabytes(theirs):.3g}, {kept:.3g}"
            yield [
                block.title,
                "x".join(map(str, block.shape)),
                layout,
                "forward and backward" if training else "forward",
                *(f"{taken * 1e3:.4g}" for taken in (before, after)),
                f"{before / after:.2f}",
                saved,
            ]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-blocks", description=__doc__)
    parser.add_argument("blocks", nargs="*", metavar="BLOCK", help=f"of {', '.join(BLOCKS)}")
    parser.add_argument("--threads", type=int, help="PyTorch's own choice by default")
    parser.add_argument("--seconds", type=float, default=2.5, help="for each row")
    parser.add_argument("--compile", action="store_true", help="both under torch.compile")
    options = parser.parse_args(arguments)
    for name in set(options.blocks) - BLOCKS.keys():
        parser.error(f"no block {name!r}; choose from {', '.join(BLOCKS)}")
    if options.threads is not None:
        if options.threads < 1:
            parser.error(f"--threads is {options.threads}; give at least 1")
        torch.set_num_threads(options.threads)
    print(
        f"PyTorch {torch.__version__}, {'compiled' if options.compile else 'eager'}, float32,",
        f"{ndpool.build_info()['isa']}, threads: {torch.get_num_threads()}\n",
    )
    print("| Block | Input | Channels | Pass | PyTorch, ms | With ndpool, ms | Ratio", end=" ")
    print("| Saved for the backward pass, MB: PyTorch, with ndpool |")
    print("|---|---|---|---|---|---|---|---|")
    for name in options.blocks or BLOCKS:
        for row in _rows(BLOCKS[name], options):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
