"""Signal handlers, and so Ctrl-C, get their turn during a long call."""

import contextlib
import signal

import numpy as np
import pytest
import torch

import ndpool
from helpers import assert_close, assert_same
from ndpool import Spec, Stream
from ndpool._core import Regions


@contextlib.contextmanager
def on_each_tick(action):
    """Calls `action(count)` from a signal handler, as often as Python gets to run one."""
    count = 0

    def handler(*_):
        nonlocal count
        count += 1
        action(count)
        signal.setitimer(signal.ITIMER_REAL, 0.02)

    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@contextlib.contextmanager
def interrupted():
    """A call that never looks for signals lets the handler run only once, when it has ended."""

    def interrupt(count):
        if count == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), on_each_tick(interrupt):
        yield


def ones(*shape):
    """It takes no memory."""
    return np.broadcast_to(np.float16(1), shape)


NORM = Spec("lp", output_size=(1,), p=3)
BLOCKS = Spec("lp", (4096,), p=3)
LONG = 1 << 31
WHOLE = (slice(0, LONG),)

# Each takes many seconds.
CALLS = {
    "many tiles": lambda: ndpool.pool(ones(LONG), BLOCKS),
    "one window": lambda: ndpool.pool(ones(LONG), NORM),
    "one tile": lambda: ndpool.pool(ones(4 * LONG), Spec("blend", output_size=(1,), blend=0.5)),
    "gradient": lambda: ndpool.pool_backward(ones(LONG // 8), ones(1), NORM),
    "unpooling": lambda: ndpool.max_unpool(ones(4 * LONG), np.broadcast_to(0, 4 * LONG), (1,)),
    "region": lambda: Regions(NORM, ones(0), (LONG,)).pool(
        ones(LONG), None, None, (slice(0, 1),), 0
    ),
    "piece": lambda: Regions(NORM, ones(0), (LONG,)).reduce(
        ones(LONG), None, None, WHOLE, (slice(0, 1),)
    ),
}


@pytest.mark.parametrize(
    ("name", "threads"), [*((name, 2) for name in CALLS), ("many tiles", 1), ("one window", 1)]
)
def test_a_long_call_stops(name, threads):
    ndpool.set_num_threads(threads)
    with interrupted():
        CALLS[name]()
    assert_same(ndpool.max_pool(ones(1 << 20), (2,)), ones(1 << 19))


def test_huge_tiles_are_right_though_they_are_cut_for_the_checks(rng):
    x = rng.integers(0, 1 << 15, (1 << 21) + 77, np.int16)
    places = rng.integers(0, x.size, x.size)
    expected = np.zeros_like(x)
    expected[places] = x
    assert_same(ndpool.max_unpool(x, places, x.shape), expected)
    order = np.arange(x.size, dtype=np.float32)
    written = ndpool.max_unpool(order, places, x.shape)[places] == order
    gradient = ndpool.max_unpool_backward(order, places, axes=0)
    assert_same(gradient, np.where(written, order[places], 0))
    # Each cell's index and each window's divisor reach the maps as a second operand.
    spec = Spec("max", (x.size,), 1, "causal", return_indices=True)
    values, indices = ndpool.pool(order, spec)
    assert_same(values, order)
    assert_same(indices, np.arange(x.size))
    means = ndpool.avg_pool(order.astype(float), (x.size,), 1, "causal", count_include_pad=False)
    assert_close(means, order / 2)


def test_an_interrupted_push_changes_nothing(rng):
    x = rng.random(3000).astype(np.float16)
    spec = Spec("lp", (500,), 40, p=3)
    stream = Stream(spec, 0)
    parts = [stream.push(x[:990]), stream.push(x[990:1010])]
    with interrupted():
        stream.push(ones(LONG))
    parts += [*map(stream.push, np.split(x[1010:], [400, 440])), stream.flush()]
    assert_close(np.concatenate(parts), ndpool.pool(x, spec))


def test_autograd_knows_of_a_partly_written_out():
    out = torch.zeros(LONG // 4096, dtype=torch.float16)
    with interrupted():
        ndpool.pool(ones(LONG), BLOCKS, out=out)
    assert out._version > 0


@pytest.mark.slow
def test_a_handler_that_returns_does_not_disturb_the_call():
    ndpool.set_num_threads(1)
    # Only the first row overflows float32. The processor's flags tell of it, and NumPy clears them.
    column = np.ones((1 << 12, 1), np.float32)
    column[0] = 2.0**127
    x = np.broadcast_to(column, (1 << 12, 1 << 17))
    other = np.arange(1 << 16, dtype=np.float32)[::-1]

    def meddle(_count):
        assert_close(ndpool.lp_pool(other, (1,), p=3), other + 0)

    with on_each_tick(meddle):
        # The padding keeps the window from being split into parts with flags of their own.
        mean = ndpool.avg_pool(x, x.shape, padding=1, count_include_pad=False)
    assert_close(mean, [[2.0**127 / (len(column) - 1)]])
