"""Pool raw samples from standard input to standard output."""

import argparse
import sys
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import Spec, Stream
from .masks import Masks, add_mask_options, read_masks
from .messages import CommandError
from .spec_options import add_spec_options, spec_keywords

READ_BYTES = 1 << 18
MASK_SHAPES = "(frames,), (frames, channels) or (1, channels)"
ONE_PER_FRAME = "give one entry for each frame"


def _sample_type(text: str) -> np.dtype[Any]:
    try:
        dtype: np.dtype[Any] = np.dtype(text)
    except (SyntaxError, TypeError, ValueError):
        dtype = np.dtype(object)
    if dtype.kind not in "biuf":
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a numeric type; write, for example, float32, int16 or '>i2'"
        )
    return dtype


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--dtype",
        dest="input_dtype",
        metavar="TYPE",
        type=_sample_type,
        default="float32",
        help="the samples' type as NumPy names it, such as int16 or '>i2' (default: float32)",
    )
    add("--channels", type=int, default=1, metavar="N", help="interleaved samples in a frame")
    add("--length", type=int, metavar="N", help="the number of frames, for what depends on it")
    add_spec_options(parser, has_input_dtype=True)
    add_mask_options(parser, f"Each is a file of shape {MASK_SHAPES}.")


def execute(arguments: argparse.Namespace) -> None:
    with ExitStack() as resources:
        _pool_samples(arguments, resources)


def _pool_samples(arguments: argparse.Namespace, resources: ExitStack) -> None:
    dtype, channels = arguments.input_dtype, arguments.channels
    if channels < 1:
        raise CommandError(f"--channels is {channels}; it must be at least 1")
    keywords = {"op": "max", "axes": 0, **spec_keywords(arguments)}
    if "kernel" not in keywords and "output_size" not in keywords:
        raise CommandError("no window is given; add --kernel 100")
    masks = read_masks(arguments, resources).arrays()
    _check_shapes(masks, channels)
    try:
        stream = Stream(Spec(**keywords), 0, length=arguments.length)
        stream.push(np.empty((0, channels), dtype), **_frames_of(masks, 0, 0))
    except ValueError as error:
        hint = " with --length" if "length is not given" in str(error) else ""
        raise CommandError(f"{error}{hint}") from error
    if sys.stdin.isatty() or sys.stdout.isatty():
        raise CommandError("raw samples do not suit a terminal; add < IN.raw > OUT.raw, or pipes")

    source: Any = sys.stdin.buffer
    frame_bytes = channels * dtype.itemsize
    pending, start, position = b"", b"", 0
    # `read1` returns what has arrived, so a live source is not kept waiting for a full block.
    while data := source.read1(READ_BYTES):
        if len(start) < 12:
            start += data[:12]
            _refuse_headers(start)
        pending += data
        frames = len(pending) // frame_bytes
        samples = np.frombuffer(pending, dtype, frames * channels)
        parts = _frames_of(masks, position, position + frames)
        _write(stream.push(samples.reshape(frames, channels), **parts), dtype)
        position += frames
        pending = pending[frames * frame_bytes :]
    if pending:
        raise CommandError(
            f"the input ends {len(pending)} bytes into a frame of {frame_bytes}; "
            "check --dtype and --channels"
        )
    for name, mask in masks._asdict().items():
        if mask is not None and mask.shape[0] not in (1, position):
            raise CommandError(
                f"--{name} has {mask.shape[0]} frames but the input has {position}; {ONE_PER_FRAME}"
            )
    _write(stream.flush(), dtype)


def _check_shapes(masks: Masks, channels: int) -> None:
    for name, mask in masks._asdict().items():
        if mask is not None and (not mask.ndim or mask.shape[1:] not in ((), (1,), (channels,))):
            raise CommandError(
                f"--{name} has shape {mask.shape} and --channels is {channels}; give {MASK_SHAPES}"
            )


def _frames_of(masks: Masks, start: int, stop: int) -> dict[str, Any]:
    """The keywords of `Stream.push` for these frames."""
    keywords = {}
    for name, mask in masks._asdict().items():
        if mask is None:
            continue
        if mask.shape[0] != 1 and mask.shape[0] < stop:
            raise CommandError(
                f"--{name} has {mask.shape[0]} frames but the input has more; {ONE_PER_FRAME}"
            )
        part = mask[:] if mask.shape[0] == 1 else mask[start:stop]
        keywords[name] = part[:, None] if mask.ndim == 1 else part
    return keywords


def _refuse_headers(start: bytes) -> None:
    if start.startswith(np.lib.format.MAGIC_PREFIX):
        raise CommandError("the input is a .npy file, not raw samples; use ndpool run")
    if start.startswith(b"RIFF") and start[8:12] == b"WAVE":
        raise CommandError("the input is a WAV file, not raw samples; strip its header first")


def _write(outputs: NDArray[Any], sample_type: np.dtype[Any]) -> None:
    """In the byte order of the input."""
    ordered = outputs.dtype.newbyteorder(sample_type.byteorder)
    sys.stdout.buffer.write(outputs.astype(ordered, copy=False).tobytes())
    sys.stdout.buffer.flush()
