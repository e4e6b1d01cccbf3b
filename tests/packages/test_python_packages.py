"""Each way to install the Python package, in a new environment on a bare system."""

import email
import os
import re
import shlex
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from shell import ROOT, attempt, block, run

HERE = Path(__file__).parent


class User:
    """Has a checkout, an empty folder and a new virtual environment."""

    def __init__(self, checkout, home, bare_system):
        self.checkout = checkout
        self.folder = home / "work"
        self.probe_log = home / "probe.log"
        self.folder.mkdir()
        run(f"{shlex.quote(sys.executable)} -m venv venv", home)
        self.environment = bare_system.environment(home / "venv") | {
            "NDPOOL_PROBE_LOG": str(self.probe_log),
            "TMPDIR": str(home),
            # The rest only save time: the build then finds its objects in ccache.
            "PIP_COMPILE": "0",
            "CMAKE_CXX_COMPILER_LAUNCHER": str(ROOT / "scripts/cached-compile"),
            "SKBUILD_BUILD_DIR": "build/wheel",
            "SKBUILD_CMAKE_DEFINE": "NDPOOL_WERROR=ON",
        }

    def install(self, script):
        """Afterwards the checkout is gone, but for what the script left in dist/."""
        run(script, self.checkout, self.environment)
        assert self.probe_log.read_text() == "sees:\n"
        if (self.checkout / "dist").exists():
            shutil.move(self.checkout / "dist", self.folder)
        shutil.rmtree(self.checkout)

    def run(self, script):
        return run(script, self.folder, self.environment)

    def is_refused(self, script):
        status, printed = attempt(script, self.folder, self.environment)
        assert status != 0
        return printed

    def runs_the_main_job(self):
        shutil.copy(HERE / "main_job.py", self.folder)
        self.run("python main_job.py")
        assert '"openmp": true' in self.run("ndpool info --json")


@pytest.fixture
def user(checkout, tmp_path, bare_system):
    return User(checkout, tmp_path, bare_system)


def test_wheel(user, bare_system):
    user.install(block("sh", ".whl"))
    user.runs_the_main_job()

    (path,) = user.folder.glob("dist/*.whl")
    with zipfile.ZipFile(path) as wheel:
        wheel.extractall(user.folder / "unpacked")
    package = user.folder / "unpacked/ndpool"
    (module,) = package.glob("_core.*.so")
    (details,) = package.parent.glob("*.dist-info")
    assert set(package.parent.iterdir()) == {package, details}
    assert files_in(package) == files_in(ROOT / "python/ndpool") | {module.name}
    assert {"py.typed", "_core.pyi"} <= files_in(package)
    assert (details / "licenses/LICENSE").exists()
    metadata = email.message_from_string((details / "METADATA").read_text())
    assert metadata["Description-Content-Type"] == "text/markdown"
    assert metadata.get_payload().strip() == (ROOT / "README.md").read_text().strip()

    symbols = run(f"nm --dynamic --defined-only {module.name}", package)
    assert re.fullmatch(r"(\w+ T Py\w+__core\n)+", symbols)
    needed = re.findall(r"NEEDED +(\S+)", run(f"objdump --private-headers {module.name}", package))
    assert needed
    assert [name for name in needed if not bare_system.has_library(name)] == []


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {str(path.relative_to(folder)) for path in files}


def test_sdist(user):
    (user.checkout / "build").mkdir()
    (user.checkout / "build/left-over.o").touch()
    user.install(block("sh", ".tar.gz"))
    user.runs_the_main_job()

    (path,) = user.folder.glob("dist/*.tar.gz")
    with tarfile.open(path) as sdist:
        top = {Path(name).parts[1] for name in sdist.getnames()}
    assert {"LICENSE", "README.md", "docs", "examples", "tests"} <= top
    assert "build" not in top


def test_git_and_missing_extras(user):
    identity = "-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false"
    run(f"git init && git add . && git {identity} commit --no-verify -m All", user.checkout)
    user.install(block("sh", "git+file"))
    user.runs_the_main_job()

    (user.folder / "x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(100))
    for script, extra in [
        ("ndpool run x.npy y.zarr --op max --kernel 2,2", "zarr"),
        ("ndpool run x.png y.png --op max --kernel 2", "images"),
        ("printf 'CDF\\001' > x.nc && ndpool run x.nc y.nc --kernel x=2", "netcdf"),
        ("touch model.onnx && ndpool lint model.onnx", "onnx"),
        ("python -c 'import ndpool.jax'", "jax"),
        ("python -c 'import ndpool.onnx'", "onnx"),
        ("python -c 'import ndpool.torch'", "torch"),
        ("python -c 'import ndpool.xarray'", "xarray"),
    ]:
        assert f"pip install 'ndpool[{extra}]'" in user.is_refused(script)


def test_the_probe_sees_optional_packages_on_the_whole_system(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        f'cmake_minimum_required(VERSION 3.21)\nproject(probe CXX)\ninclude("{HERE}/probe.cmake")\n'
    )
    run("cmake -B build -G Ninja", tmp_path, os.environ | {"NDPOOL_PROBE_LOG": f"{tmp_path}/log"})
    seen = (tmp_path / "log").read_text()
    assert "json_header gtest_header nlohmann_json_FOUND gtest_library pkg_config" in seen
