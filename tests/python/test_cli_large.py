"""`ndpool run` a tile at a time."""

import errno
import os
import pty
import resource
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import xarray
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import ndpool
from conftest import folder_contents
from helpers import BFLOAT16, DTYPES, assert_same, run_python
from ndpool._cli import files, system, tiled
from ndpool._cli.jobs import make_job
from problems import examples, problems

pytestmark = pytest.mark.slow

zarr = pytest.importorskip("zarr")

X = np.random.default_rng(0).integers(0, 999, (60, 70)).astype(np.float32)
WINDOW = "--kernel 3,3 --stride 2 --padding 1 --memory 32K"
EXPECTED = ndpool.max_pool(X, (3, 3), 2, 1)
SUFFIXES = [".npy", ".zarr"]


def save(path, array, chunks=None):
    if Path(path).suffix == ".npy":
        np.save(path, array)
    else:
        zarr.create_array(path, data=array, chunks=chunks or (16,) * array.ndim)


def load(path):
    return np.load(path) if Path(path).suffix == ".npy" else zarr.open_array(path, mode="r")[:]


@examples(120)
@given(problems([each for each in DTYPES if each != BFLOAT16]), st.data())
def test_any_budget_gives_the_whole_result(problem, data):
    suffixes = st.sampled_from([".npy"] * 5 + [".zarr"])
    chunks = tuple(data.draw(st.integers(-(-length // 3), length)) for length in problem.x.shape)
    memory = data.draw(st.integers(2, 12)) * problem.x.nbytes + 512
    stored = problem.x.astype(problem.x.dtype.newbyteorder(data.draw(st.sampled_from("<>"))))
    with tempfile.TemporaryDirectory() as folder:
        names = ["in", "values", "indices"][: 2 + problem.spec.return_indices]
        source, *results = (Path(folder, name + data.draw(suffixes)) for name in names)
        save(source, stored, chunks)
        with ExitStack() as resources:
            tiled.run(make_job(files.read(source, resources), problem.spec), results, memory)
        problem.check([load(path) for path in results])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_out_may_be_in(command, suffix):
    save(f"x{suffix}", X)
    assert "float32 (30, 35)" in command.succeeds(f"run x{suffix} x{suffix} {WINDOW}")
    assert_same(load(f"x{suffix}"), EXPECTED)
    assert list(Path().iterdir()) == [Path(f"x{suffix}")]


def test_a_folder_is_replaced_where_names_cannot_be_swapped(command, monkeypatch):
    monkeypatch.setattr(system, "exchange", lambda *_: False)
    test_out_may_be_in(command, ".zarr")


@pytest.mark.parametrize(
    "options",
    [
        {"zarr_format": 2, "attributes": {"_ARRAY_DIMENSIONS": ["y", "x"]}},
        {"dimension_names": ("y", "x")},
    ],
)
def test_a_zarr_result_follows_its_input(command, options):
    zarr.create_array("in.zarr", data=X, chunks=(20, 10), **options)
    command.succeeds(f"run in.zarr out.zarr {WINDOW} --memory 1M")
    result = zarr.open_array("out.zarr")
    assert result.chunks == (10, 5)
    assert all(getattr(result.metadata, name) == value for name, value in options.items())


def through_xarray(command, values, options, zarr_format, **encoding):
    """Saves `values` with xarray, and gives what it reads of the values and the indices."""
    source = xarray.Dataset({"v": (("y", "x"), values)})
    source.to_zarr("in.zarr", zarr_format=zarr_format, encoding={"v": encoding}, consolidated=False)
    zarr.create_group("out", zarr_format=zarr_format)
    command.succeeds(f"run in.zarr/v out/values.zarr --kernel 2,2 {options}")
    read = xarray.open_zarr("out", consolidated=False)
    return {name.removesuffix(".zarr"): array.values.ravel() for name, array in read.items()}


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("dtype", ["float32", "int64", "uint8"])
def test_xarray_reads_zeros_as_zeros(command, dtype, zarr_format):
    values = np.array([[0, 0, 1, 2], [0, 0, 3, 4]], dtype)
    read = through_xarray(command, values, "--indices out/indices.zarr", zarr_format)
    assert_same(read["values"], np.array([0, 4], dtype))
    assert_same(read["indices"], np.array([0, 7]))


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_missing_data_stays_missing_but_an_index_never_is(command, zarr_format):
    values = np.array([[7, 7, 0, 0], [7, 7, 0, 9]], np.int64)
    read = through_xarray(command, values, "--indices out/indices.zarr", zarr_format, _FillValue=7)
    assert_same(read["values"], np.array([np.nan, 9]))
    assert_same(read["indices"], np.array([-1, 7]))


def test_a_sum_that_equals_the_fill_value_is_not_missing(command):
    values = np.array([[0, 255, 200, 0], [0, 0, 55, 0]], np.uint8)
    read = through_xarray(command, values, "--op sum", 2, _FillValue=255)
    assert_same(read["values"], np.array([0.0, 255]))


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_variance_that_equals_the_fill_value_is_not_missing(command, zarr_format):
    values = np.array([[5, 5, 1, 3], [5, 5, 1, 3]], np.float32)
    read = through_xarray(command, values, "--op var", zarr_format, _FillValue=0)
    assert_same(read["values"], np.array([0, 1], np.float32))


def test_the_fill_value_of_integers_is_not_given_to_floats(command):
    values = np.array([[0, 0, 6, 8], [0, 1, 6, 8]], np.int16)
    read = through_xarray(command, values, "--op avg --dtype float32", 3, _FillValue=7)
    assert_same(read["values"], np.array([0.25, 7], np.float32))


def test_without_a_fill_value_chunks_of_zeros_are_stored(command):
    zarr.create_array("in.zarr", data=np.zeros((4, 4)), zarr_format=2, fill_value=None)
    command.succeeds("run in.zarr out.zarr --kernel 2,2")
    assert zarr.open_array("out.zarr").fill_value is None
    assert Path("out.zarr/0.0").is_file()


def test_zarr_and_images_convert(command):
    save("in.zarr", X.astype(np.uint8))
    command.succeeds(f"run in.zarr small.png {WINDOW}")
    command.succeeds("run small.png out.zarr --kernel 1")
    expected = ndpool.max_pool(X.astype(np.uint8), (3, 3), 2, 1)
    assert_same(np.asarray(Image.open("small.png")), expected)
    assert_same(load("out.zarr"), expected)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_empty_batch(command, suffix):
    save(f"in{suffix}", np.zeros((0, 8), np.int8))
    command.succeeds(f"run in{suffix} out.zarr --kernel 2,")
    assert load("out.zarr").shape == (0, 4)


def test_refusals(command):
    save("in.zarr", X)
    zarr.create_group("group.zarr").create_array("level0", data=X)
    Path("notes.zarr").mkdir()
    Path("notes.zarr/thesis.txt").write_text("not an array")
    command.fails(f"run group.zarr out.npy {WINDOW}", "such as group.zarr/level0")
    command.fails(f"run in.zarr group.zarr {WINDOW}", "not a Zarr array")
    command.fails(f"run in.zarr notes.zarr {WINDOW}", "not a Zarr array")
    command.fails(f"run in.zarr out.png {WINDOW}", "cannot write out.png")
    command.fails(f"run in.zarr out.npy {WINDOW} --memory 1K", "raise --memory")
    command.fails(f"run in.zarr out.npy {WINDOW} --memory lots", "write 512M")
    command.fails("run in.zarr out.zarr --output-size 67108864,67108864", "GiB free")
    Path("in.zarr/c/3/3").write_bytes(b"damage")
    command.fails(f"run in.zarr out.zarr {WINDOW}", "damaged")
    Path("in.zarr/zarr.json").write_text("{")
    command.fails(f"run in.zarr out.zarr {WINDOW}", "metadata is damaged")


def test_one_destination_may_not_lie_in_the_other(command):
    np.save("a.npy", X)
    save("p.zarr", X)
    Path("link").symlink_to("p.zarr")
    command.fails("run a.npy p.zarr --kernel 2,2 --indices p.zarr/idx.npy", "lies within OUT")
    command.fails("run a.npy p.zarr --kernel 2,2 --indices link/c/idx.zarr", "lies within OUT")
    command.fails("run a.npy p.zarr/b.npy --kernel 2,2 --indices p.zarr", "within --indices")


@pytest.mark.parametrize("can_exchange", [True, False])
@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_out_is_put_back_if_the_indices_cannot_take_their_place(
    command, monkeypatch, suffix, exists, can_exchange
):
    np.save("in.npy", X)
    if exists:
        save(f"out{suffix}", X)
    before = sorted(Path().iterdir())

    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    replace = Path.replace
    monkeypatch.setattr(
        Path, "replace", lambda old, new: (refuse if new.name == "i.npy" else replace)(old, new)
    )
    if not can_exchange:
        monkeypatch.setattr(system, "exchange", lambda *_: False)
    command.fails(f"run in.npy out{suffix} --kernel 2,2 --indices i.npy", "cannot write i.npy")
    assert sorted(Path().iterdir()) == before


def test_work_that_is_done_does_not_fail_for_want_of_a_reader(command):
    np.save("in.npy", X)
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, *f"-m ndpool run in.npy out.npy {WINDOW}".split()]
    finished = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (finished.returncode, finished.stderr) == (0, b"")
    assert_same(load("out.npy"), EXPECTED)


@pytest.fixture(params=SUFFIXES)
def overwrite(request, command, rng):
    """A line that would replace an earlier result, and must then leave all as it was."""
    np.save("in.npy", rng.random((200, 200)))
    save(f"out{request.param}", X)
    before = (sorted(Path().iterdir()), folder_contents())
    yield f"run in.npy out{request.param} --kernel 2,2 --memory 1M"
    assert (sorted(Path().iterdir()), folder_contents()) == before


def test_a_full_disk_keeps_the_old_output(overwrite):
    finished = run_python(
        *f"-B -m ndpool {overwrite}".split(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert finished.returncode == 1
    assert finished.stderr == f"ndpool run: cannot write {overwrite.split()[2]}: File too large\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_between_tiles_keeps_the_old_output(command, overwrite, monkeypatch, number):
    pool_tile = tiled._pool_tile

    def interrupted(job, reader, outputs, *others):
        if outputs[0].start > 0:
            signal.raise_signal(number)
        return pool_tile(job, reader, outputs, *others)

    monkeypatch.setattr(tiled, "_pool_tile", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    status = command.status(overwrite)
    signal.signal(signal.SIGINT, previous)
    assert status == 128 + number


def test_a_terminal_gets_a_progress_bar(command):
    np.save("in.npy", X)
    screen, terminal = pty.openpty()
    words = [sys.executable, *f"-m ndpool run in.npy out.npy {WINDOW}".split()]
    subprocess.run(words, stderr=terminal, stdout=subprocess.DEVNULL, check=True)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert "]   0%" in shown
    assert "#] 100%" in shown


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("options", ["--kernel 8,8", "--global --axes 0,1"])
def test_a_file_eight_times_the_budget_stays_near_it(command, options):
    # A sparse file, which takes no disk.
    np.lib.format.open_memmap("in.npy", "w+", np.float32, (8192, 16384))[-1, -1] = 7
    code = (
        "import sys; from ndpool._cli import main; main(sys.argv[1:]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    finished = run_python("-c", code, *f"run in.npy out.npy {options} --memory 64M".split())
    assert int(finished.stdout.split()[-1]) < 96 << 10
    assert np.load("out.npy")[-1, -1] == 7
