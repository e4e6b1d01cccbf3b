import fcntl
import os
import shutil

import pytest

from bare_system import BareSystem
from shell import ROOT


@pytest.fixture
def checkout(tmp_path):
    """A copy of the working tree, without what was built in it."""
    ignored = shutil.ignore_patterns(".git", "build", "dist", "__pycache__", ".*venv*")
    return shutil.copytree(ROOT, tmp_path / "project/ndpool", ignore=ignored)


@pytest.fixture(scope="session")
def bare_system(tmp_path_factory):
    """One for all of pytest's workers, so that they share ccache's results."""
    if not shutil.which("dpkg-query"):
        pytest.skip("only dpkg can say which files the required packages have")
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with (folder / "bare.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return BareSystem(folder / "bare")
