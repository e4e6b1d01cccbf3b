"""`ndpool bench`: who runs and what is checked. No time is asserted."""

import json
import sys

import numpy as np
import pytest
import torch

from ndpool import _core
from ndpool._cli import bench, peers

QUICK = "--seconds 0.001 --peers torch,onnxruntime"
STEM = "--from torch MaxPool2d kernel_size=3 stride=2 padding=1 --shape 2,3,8,8"


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(bench, "_PAUSE_SECONDS", 0)
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def report(command, line):
    return json.loads(command.succeeds(f"bench {line} {QUICK} --json"))


@pytest.mark.parametrize(
    ("line", "skipped"),
    [
        (f"{STEM} --threads 1", []),
        (f"{STEM} --channels-last --dtype uint8", []),
        ("--from torch MaxPool1d kernel_size=2 return_indices=True --shape 3,8", []),
        ("--from keras AveragePooling2D padding=same strides=1 --shape 2,7,7,3", []),
        ("--from keras GlobalMaxPooling2D --shape 2,7,7,3 --dtype float16", []),
        ("--op sum --kernel 3 --padding causal --axes 0 --shape 50", []),
        ("--op lp --p 3 --kernel 2 --shape 1,2,6,6", []),
        ("--op avg --kernel 2 --dilation 2 --shape 1,2,9,9", ["torch"]),
        ("--op avg --kernel 2 --shape 1,2,8,8 --dtype bfloat16", ["onnxruntime"]),
        ("--op min --kernel 2 --shape 1,2,8,8", ["torch", "onnxruntime"]),
        ("--op std --ddof 1 --kernel 2 --shape 1,2,8,8", ["torch", "onnxruntime"]),
        (
            "--op avg --kernel 2 --shape 1,2,8,8 --dtype uint8 --result-dtype float32",
            ["torch", "onnxruntime"],
        ),
    ],
)
def test_each_peer_runs_the_same_pooling_or_says_why_not(command, line, skipped):
    found = report(command, line)
    assert list(found["skipped"]) == skipped, found["skipped"]
    assert set(found["timings"]) == {"floor", "ndpool", "torch", "onnxruntime"} - set(skipped)
    assert all(0 < row["microseconds"] < np.inf for row in found["timings"].values())


def test_a_wrong_or_absent_peer_is_not_timed(command, monkeypatch):
    wrong = peers.Contender("1", "zeros", lambda: np.zeros((2, 3, 4, 4)), np.asarray)
    monkeypatch.setitem(peers.PEERS, "torch", peers.Peer((), lambda *_: wrong))
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    printed = command.succeeds(f"bench {STEM} {QUICK}")
    assert "skipped: its result differs from ndpool's" in printed
    assert "skipped: onnxruntime is not installed" in printed
    assert "float32 (2, 3, 8, 8) -> (2, 3, 4, 4)" in printed


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("read", "written"), [(1, 1), (100, 9000), (9001, 63), (70_000, 17_531)])
def test_the_floor_touches_every_byte(rng, threads, read, written):
    source, guarded = np.zeros(read, np.uint8), np.full(written + 2, 255, np.uint8)
    assert _core.move_bytes(source, guarded[1:-1], threads) == 0
    assert np.flatnonzero(guarded).tolist() == [0, written + 1]
    for position in [0, read - 1, *rng.integers(read, size=20)]:
        source[position] = 1
        assert _core.move_bytes(source, guarded[1:-1], threads) != 0
        source[position] = 0


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("--kernel 2", "add, for example, --shape"),
        ("--kernel 2 --shape N,3,8,8", "add, for example, --shape"),
        ("--kernel 9 --shape 1,3,8,8", "no window fits"),
        (f"{STEM} --threads 0", "thread count is 0"),
        (f"{STEM} --seconds nan", "give a time"),
        (f"{STEM} --peers caffe", "none of torch"),
        ("--kernel 2, --shape 8 --channels-last", "needs a batch"),
    ],
)
def test_bad_lines(command, line, text):
    command.fails(f"bench {line}", text)
