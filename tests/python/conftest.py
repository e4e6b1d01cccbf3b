import gc
import shlex
from pathlib import Path

import numpy as np
import pytest

import ndpool
from ndpool._cli import main

pytest.register_assert_rewrite("helpers")


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection walks all that the frameworks' imports made.


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def restore_thread_count():
    before = ndpool.get_num_threads()
    yield
    ndpool.set_num_threads(before)


@pytest.fixture
def fresh_compiler(tmp_path_factory, monkeypatch):
    """`torch.compile` takes nothing from an earlier run's cache."""
    import torch

    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "inductor"))
    torch.compiler.reset()
    yield
    torch.compiler.reset()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `ndpool` in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Command(capsys)


class Command:
    def __init__(self, capture):
        self.capture = capture

    def status(self, line):
        try:
            return main(shlex.split(line))
        except SystemExit as stop:
            return stop.code

    def succeeds(self, line):
        """Returns what was printed."""
        status = self.status(line)
        printed = self.capture.readouterr()
        assert (status, printed.err) == (0, "")
        return printed.out

    def fails(self, line, text):
        """The refusal is short and plain, holds `text`, and changes no file."""
        before = folder_contents()
        assert self.status(line) != 0
        printed = self.capture.readouterr()
        lines = printed.err.splitlines()
        assert text in printed.err
        assert printed.out == ""
        assert len(lines) <= 2
        assert all(each.isprintable() for each in lines)
        assert folder_contents() == before


def folder_contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
