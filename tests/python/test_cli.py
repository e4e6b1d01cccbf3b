"""The command's options, .npy files and failures. test_cli_images.py has the images."""

import json
import os
import pickle
import resource
import signal
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import ndpool
from helpers import assert_same, run_python
from ndpool import Spec

X = np.random.default_rng(0).standard_normal((2, 3, 9, 12)).astype(np.float32)
EXPECTED = X.reshape(2, 3, 3, 3, 4, 3).max(axis=(3, 5))
RUN = "run in.npy out.npy"


@pytest.fixture(autouse=True)
def input_and_old_output(command):
    np.save("in.npy", X)
    Path("out.npy").write_text("an earlier result")


@pytest.mark.parametrize(
    "size",
    ["3", "3,3", "3x3", "3X3", "3\u00d73", "3, 3", "3 3", " 3 x 3 ", "(3, 3)", "[3,3]", "\uff13"],
)
def test_sizes_as_people_type_them(command, size):
    printed = command.succeeds(f"{RUN} --op MAX --kernel '{size}'")
    assert printed == "in.npy float32 (2, 3, 9, 12) -> out.npy float32 (2, 3, 3, 4)\n"
    assert_same(np.load("out.npy"), EXPECTED)


@pytest.mark.parametrize(
    ("options", "spec"),
    [
        ("--kernel 3,", Spec("max", (3,))),
        ("--op min --kernel 3,2 --stride 2 --padding 1,0", Spec("min", (3, 2), 2, (1, 0))),
        (
            "--op sum --kernel 2 --dilation 2 --ceil-mode",
            Spec("sum", 2, dilation=2, ceil_mode=True),
        ),
        ("--kernel 3 --padding 0:2,1", Spec("max", 3, padding=[(0, 2), 1])),
        ("--kernel 2 --padding SAME-LOWER", Spec("max", 2, padding="same_lower")),
        ("--kernel 2 --axes -3,-1", Spec("max", 2, axes=(1, 3))),
        ("--op avg --kernel 3 --padding 1 --exclude-pad", Spec("avg", 3, 3, 1, divisor="input")),
        ("--op avg --kernel 3 --divisor-override -2", Spec("avg", 3, divisor_override=-2)),
        ("--op lp --kernel 2 --p 3", Spec("lp", 2, p=3)),
        ("--op blend --kernel 2 --blend 0.25", Spec("blend", 2, blend=0.25)),
        ("--op avg --output-size 4x5", Spec("avg", output_size=(4, 5))),
        ("--global", Spec("max", output_size=1)),
    ],
)
def test_options(command, options, spec):
    command.succeeds(f"{RUN} {options}")
    assert_same(np.load("out.npy"), ndpool.pool(X, spec))


def test_indices(command):
    command.succeeds(f"{RUN} --kernel 3 --indices winners.npy")
    winners = np.take_along_axis(X.reshape(2, 3, -1), np.load("winners.npy").reshape(2, 3, -1), 2)
    assert_same(np.load("out.npy"), EXPECTED)
    assert_same(winners.reshape(EXPECTED.shape), EXPECTED)


def test_a_single_size_suits_a_signal_but_is_ambiguous_for_two_axes(command):
    np.save("in.npy", np.array([1, 5, 2, 4]))
    command.succeeds(f"{RUN} --kernel 2")
    assert np.load("out.npy").tolist() == [5, 4]
    np.save("in.npy", X[0, 0])
    command.fails(f"{RUN} --kernel 3", "add --axes 0,1")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("array", [X, np.asfortranarray(X), X.astype(">f4")], ids=["C", "F", "big"])
def test_npy_files_as_people_save_them(command, array, version):
    with Path("donn\u00e9es 1.NPY").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    command.succeeds("run 'donn\u00e9es 1.NPY' 'r\u00e9sultat 1.NPY' --kernel 3")
    assert_same(np.load("r\u00e9sultat 1.NPY"), EXPECTED)


@pytest.mark.slow
def test_a_name_that_the_terminal_cannot_spell(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    finished = run_python("-m", "ndpool", "run", "in.npy", "\u00e9.npy", "--kernel", 3)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert r"-> \xe9.npy" in finished.stdout


def test_an_empty_batch(command):
    np.save("in.npy", X[:0])
    command.succeeds(f"{RUN} --kernel 3")
    assert_same(np.load("out.npy"), EXPECTED[:0])


def test_out_may_be_in(command):
    command.succeeds("run in.npy in.npy --kernel 3")
    assert_same(np.load("in.npy"), EXPECTED)


def test_a_link_and_its_targets_permissions_survive(command):
    Path("out.npy").chmod(0o640)
    Path("link.npy").symlink_to("out.npy")
    command.succeeds("run in.npy link.npy --kernel 3")
    assert Path("link.npy").is_symlink()
    assert Path("out.npy").stat().st_mode & 0o777 == 0o640
    assert_same(np.load("out.npy"), EXPECTED)


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("", "COMMAND"),
        (RUN, "add --kernel"),
        (f"{RUN} --kernel 0", "kernel is 0"),
        (f"{RUN} --kernel -3,3", "kernel is (-3, 3)"),
        (f"{RUN} --kernel 2.5", "'2.5' is not a list of whole numbers"),
        (f"{RUN} --kernel 3,,3", "'3,,3' is not a list"),
        (f"{RUN} --kernel ''", "'' is not a list"),
        (f"{RUN} --kernel 99", "no window fits on axis 2"),
        (f"{RUN} --kernel {10**30}", "overflows"),
        (f"{RUN} --kernel 3 --padding 1:2:3", "BEFORE:AFTER"),
        (f"{RUN} --kernel 3 --padding full", "padding is 'full'"),
        (f"{RUN} --kernel 3 --global", "not allowed with"),
        (f"{RUN} --kernel 3 --op middle", "op is 'middle'"),
        (f"{RUN} --kernel 3 --op blend", "blend is not given"),
        (f"{RUN} --kernel 3 --indices ./out.npy", "give two names"),
        (f"{RUN} --kernel 3 --indices winners.png", "cannot write winners.png"),
        (f"{RUN} --kernel 3 '--\x1b[2J'", r"--\x1b[2J"),
        (f"{RUN} --output-size {2**26}", "GiB free; check the sizes"),
        (
            "run 'no\n\x1b[31m.npy' out.npy --kernel 3",
            r"cannot read no\n\x1b[31m.npy: No such file",
        ),
        ("run . out.npy --kernel 3", "not a regular file"),
        ("run in.npy . --kernel 3", "not a regular file"),
        ("run in.npy missing/out.npy --kernel 3", "its folder does not exist"),
        ("run in.npy out.csv --kernel 3", "end it with .npy, .png"),
        ("run in.npy out.png --kernel 3", "write .npy"),
    ],
    ids=ascii,
)
def test_bad_arguments(command, line, text):
    command.fails(line, text)


@pytest.mark.parametrize(
    ("save", "text"),
    [
        (lambda file: None, "it is empty"),
        (lambda file: file.write(b"1,2\n3,4\n"), "not in the .npy format"),
        (lambda file: file.write(b"\x93NUMPY\x01\x00\x04\x00{'(\n"), "damaged"),
        (lambda file: (np.save(file, X), file.truncate(200)), "truncated"),
        (lambda file: np.save(file, X.astype(object)), "pickled"),
        (lambda file: pickle.dump(X, file), "pickle"),
        (lambda file: np.savez(file, X), ".npz"),
        (lambda file: np.save(file, X.view("V2")), "bfloat16"),
        (lambda file: np.save(file, X.astype(complex)), "complex128"),
    ],
)
def test_bad_files(command, save, text):
    with Path("in.npy").open("wb") as file:
        save(file)
    command.fails(f"{RUN} --kernel 3", text)


def assert_old_output_is_all_that_is_left():
    assert sorted(path.name for path in Path().iterdir()) == ["in.npy", "out.npy"]
    assert Path("out.npy").read_text() == "an earlier result"


@pytest.mark.parametrize("name", ["out.npy", "out.tif"])
@pytest.mark.slow
def test_a_full_disk_keeps_the_old_output(name):
    np.save("in.npy", X.reshape(18, -1))
    finished = run_python(
        *f"-B -m ndpool run in.npy {name} --kernel 1,1".split(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert finished.returncode == 1
    assert finished.stderr == f"ndpool run: cannot write {name}: File too large\n"
    assert_old_output_is_all_that_is_left()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_old_output(command, monkeypatch, number):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(number))
    # A shell starts a background job with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    status = command.status(f"{RUN} --kernel 3")
    signal.signal(signal.SIGINT, previous)
    assert status == 128 + number
    assert_old_output_is_all_that_is_left()


def test_info(command):
    facts = json.loads(command.succeeds("info --json"))
    assert facts == {**ndpool.build_info(), "threads": ndpool.get_num_threads()}
    assert f"instruction set: {facts['isa']}" in command.succeeds("info")


@pytest.mark.slow
def test_the_installed_command_and_the_module_agree():
    program = Path(sysconfig.get_path("scripts")) / "ndpool"
    printed = subprocess.check_output([program, "info"], text=True)
    assert printed.startswith(f"ndpool {ndpool.__version__}\n")
    assert printed == run_python("-m", "ndpool", "info").stdout


@pytest.mark.slow
def test_the_command_needs_no_signal_that_windows_lacks():
    script = "import signal; del signal.SIGHUP, signal.SIGPIPE; from ndpool.__main__ import main"
    finished = run_python("-c", f"{script}; raise SystemExit(main())", *f"{RUN} --kernel 3".split())
    assert (finished.returncode, finished.stderr) == (0, "")
    assert_same(np.load("out.npy"), EXPECTED)
