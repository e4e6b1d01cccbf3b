import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ndpool
from helpers import assert_same
from ndpool import Spec, Stream
from problems import as_tuple, chunkings, examples, problems


@examples(300)
@given(problems(), st.data())
def test_any_chunks_give_the_whole_result(problem, data):
    axis = data.draw(st.integers(-problem.x.ndim, problem.x.ndim - 1))
    length = problem.x.shape[axis]
    chunks = np.split(problem.x, np.cumsum(data.draw(chunkings(length)))[:-1], axis)
    try:
        stream = Stream(problem.spec, axis)
        stream.push(chunks[0])
        stream.reset()
    except ValueError as error:
        assert "length is not given" in str(error)
        stream = Stream(problem.spec, axis, length=length)
    parts = [as_tuple(stream.push(problem.x.take([], axis)))]
    for chunk in chunks:
        promised = stream.outputs_for(chunk.shape[axis])
        parts.append(as_tuple(stream.push(chunk)))
        assert parts[-1][0].shape[axis] == promised
    parts.append(as_tuple(stream.flush()))
    problem.check([np.concatenate(each, axis) for each in zip(*parts, strict=True)])


def test_a_long_window_one_sample_at_a_time(rng):
    x = rng.standard_normal(3000).astype(np.float32)
    x[[700, 701]] = np.nan
    spec = Spec("max", (500,), 1, "causal", return_indices=True)
    stream = Stream(spec, 0)
    parts = [stream.push(sample) for sample in x[:, None]]
    for actual, expected in zip(zip(*parts, strict=True), ndpool.pool(x, spec), strict=True):
        assert_same(np.concatenate(actual), expected)


def test_a_running_float64_average_does_not_overflow():
    stream = Stream(Spec("avg", (64,), 1), 0)
    parts = [stream.push(np.array([2.0**1023])) for _ in range(200)]
    assert_same(np.concatenate(parts), np.full(137, 2.0**1023))


def test_a_huge_window_over_empty_frames_takes_no_memory():
    spec = Spec("sum", (1, 2**40), 1, ((1, 0), (2**40 - 1, 0)), allow_empty_windows=True)
    assert_same(Stream(spec, 1).push(np.zeros((0, 5))), np.zeros((1, 5)))


def test_onnx_indices_count_the_whole_tensor(rng):
    x = rng.standard_normal((2, 3, 9, 4))
    spec = Spec.from_dialect("onnx", "MaxPool", kernel_shape=[2, 2], storage_order=1)
    spec = spec.__reduce__()[0](return_indices=True)
    for axis in range(4):
        stream = Stream(spec, axis, length=x.shape[axis])
        parts = [stream.push(chunk)[1] for chunk in np.split(x, x.shape[axis], axis)]
        assert_same(np.concatenate(parts, axis), ndpool.pool(x, spec)[1])


def test_results_are_of_the_chunks_kind():
    stream = Stream(Spec("sum", (2,), ceil_mode=True), -1)
    assert torch.equal(stream.push(torch.tensor([[1.0, 2.0, 4.0]])), torch.tensor([[3.0]]))
    assert torch.equal(stream.flush(), torch.tensor([[4.0]]))


def test_latency():
    assert Stream(Spec("max", (5,), 1), 2).latency == 4
    assert Stream(Spec("max", 5, 1, "same"), -1).latency == 2
    assert Stream(Spec("max", 5, 1, "causal"), 2).latency == 0
    assert Stream(Spec("max", 5), 0).latency == 0
    stream = Stream(Spec("max", (3, 5)), 2)
    with pytest.raises(ValueError, match="depends on the chunks' rank"):
        _ = stream.latency
    stream.push(np.empty((1, 1, 0, 8)))
    assert stream.latency == 2


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: Stream(Spec("avg", output_size=(4,)), -1), "adaptive"),
        (lambda: Stream(Spec("avg", output_size=1), 2), "global"),
        (lambda: Stream(Spec("max", 3, 2, "same"), 2), "'same'"),
        (lambda: Stream(Spec("max", (3,), 2, "same"), 0).push(np.ones(4)), "'same'"),
        (lambda: Stream(Spec("max", 2), 9), "axis is 9"),
        (lambda: Stream(Spec("max", (2,)), 1).push(np.ones(4)), "axis is 1"),
        (lambda: Stream(Spec("max", (2,)), 0, length=-1), "length is -1"),
        (lambda: Stream(Spec("max", (2,)), 0, length=3).push(np.ones(4)), "length is 3"),
        (lambda: Stream(Spec("max", (2,)), 0, length=3).flush(), "length is 3"),
        (lambda: Stream(Spec("max", (2,)), 0).outputs_for(-1), "frames is -1"),
    ],
)
def test_refusals(make, text):
    with pytest.raises(ValueError, match=text):
        make()


def test_a_refused_chunk_changes_nothing():
    stream = Stream(Spec("sum", 2, axes=0), 0)
    stream.push(np.ones((1, 2)))
    for chunk in (np.ones((1, 3)), np.ones(2), np.ones(())):
        with pytest.raises(ValueError, match="chunk has shape"):
            stream.push(chunk)
    with pytest.raises(TypeError, match="float32"):
        stream.push(np.ones((1, 2), np.float32))
    assert stream.push(np.ones((1, 2))).tolist() == [[2, 2]]


def piped(options, data):
    words = [sys.executable, "-m", "ndpool", "stream", *options.split()]
    return subprocess.run(words, input=data, capture_output=True, timeout=60)


@pytest.mark.parametrize("dtype", ["<f4", ">i2"])
@pytest.mark.slow
def test_the_command_pools_interleaved_samples(rng, dtype):
    x = rng.integers(-999, 999, (100_001, 3)).astype(dtype)
    finished = piped(f"--dtype {dtype} --channels 3 --kernel 7 --stride 4 --ceil-mode", x.tobytes())
    assert (finished.returncode, finished.stderr) == (0, b"")
    expected = ndpool.max_pool(x, 7, 4, ceil_mode=True, axes=0)
    assert finished.stdout == expected.astype(dtype).tobytes()


@pytest.mark.parametrize(("option", "written"), [("", ">f8"), ("--result-dtype float32", ">f4")])
@pytest.mark.slow
def test_the_commands_dtype_is_that_of_the_samples(option, written):
    x = np.array([2**32 - 1, 2**32 - 3, 0, 4], ">u4")
    finished = piped(f"--dtype >u4 --op var --ddof 1 --kernel 2 {option}", x.tobytes())
    assert (finished.returncode, finished.stderr) == (0, b"")
    assert np.frombuffer(finished.stdout, written).tolist() == [2, 8]


def test_the_command_skips_missing_samples():
    x = np.array([-32768, 6, -32768, -32768], "<i2")
    finished = piped("--dtype <i2 --op avg --kernel 2 --missing -32768", x.tobytes())
    assert (finished.returncode, finished.stderr) == (0, b"")
    assert np.frombuffer(finished.stdout, "<i2").tolist() == [6, -32768]


@pytest.mark.slow
def test_the_command_answers_before_its_input_ends():
    words = [sys.executable, *["-m", "ndpool", "stream", "--dtype", "uint8", "--kernel", "2"]]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        child.stdin.write(bytes([3, 9, 4]))
        assert child.stdout.read(1) == bytes([9])
        assert child.communicate(bytes([5]))[0] == bytes([5])


@pytest.mark.parametrize(
    ("options", "data", "text"),
    [
        ("--kernel 2", b"12345", "ends 1 bytes into a frame of 4"),
        ("--kernel 2", b"RIFF\0\0\0\0WAVEfmt ", "WAV file"),
        ("--kernel 2", b"\x93NUMPY\1\0", ".npy file"),
        ("--global", b"", "with --length"),
        ("--kernel 2 --dtype text", b"", "not a numeric type"),
    ],
)
@pytest.mark.slow
def test_the_command_refuses(options, data, text):
    finished = piped(options, data)
    assert finished.returncode != 0
    assert text in finished.stderr.decode()
    assert finished.stdout == b""
