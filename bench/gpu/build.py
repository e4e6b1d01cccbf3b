"""Builds what the check runs, unless an earlier build of the same sources has left it.

The products lie in one small folder, which can be copied to a machine with a GPU.
"""

import hashlib
import os
import shutil
import sys
from pathlib import Path

from bench.gpu.stages import CORES, ROOT, Stages

_SOURCES = ("CMakeLists.txt", "cmake", "include", "src")
_PROGRAM_SOURCES = (
    *_SOURCES,
    "bench/CMakeLists.txt",
    "bench/native",
    "tests/cuda",
    "tests/engine",
    "tests/oracle",
)
_PACKAGE_SOURCES = (*_SOURCES, "pyproject.toml", "python")


def digest_of(sources: tuple[str, ...], root: Path = ROOT) -> str:
    digest = hashlib.sha256()
    for source in sources:
        for path in sorted([root / source, *(root / source).rglob("*")]):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.relative_to(root).as_posix().encode() + b"\0")
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


class Product:
    """A folder that holds a stamp of what it was made from, once it is whole."""

    def __init__(self, folder: Path, made_from: str) -> None:
        self.folder = folder
        self._made_from = made_from
        self._stamp = folder / "made-from"

    def is_current(self) -> bool:
        return self._stamp.is_file() and self._stamp.read_text(encoding="utf-8") == self._made_from

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)

    def seal(self) -> None:
        self._stamp.write_text(self._made_from, encoding="utf-8")


class Build:
    def __init__(self, stages: Stages, folder: Path, rehearse: bool) -> None:
        self._stages, self._folder, self._rehearse = stages, folder, rehearse
        self._jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(CORES)
        products = folder / "products"
        self.programs = Product(products / "programs", f"{digest_of(_PROGRAM_SOURCES)} {rehearse}")
        tag = sys.implementation.cache_tag
        self.package = Product(products / "package", f"{digest_of(_PACKAGE_SOURCES)} {tag}")

    def _is_reused(self, name: str, product: Product) -> bool:
        if product.is_current():
            self._stages.skip(name, "an earlier build has the same sources")
        else:
            product.clear()
        return product.is_current()

    def make_programs(self) -> bool:
        """cuda_check, cuda_time_methods, the CPU benchmark's modules and the kernels' image."""
        if self._is_reused("build the programs", self.programs):
            return True
        binary = self._folder / "programs"
        configure = ["cmake", "-S", ROOT / "tests/cuda/device", "-B", binary]
        configure += ["-DCMAKE_BUILD_TYPE=Release", f"-DWITH_SIMULATOR={self._rehearse}"]
        configure += [f"-DCMAKE_INSTALL_PREFIX={self.programs.folder}"]
        build = ["cmake", "--build", binary, "--parallel", self._jobs, "--target", "install/strip"]
        for name, command in (("configure the programs", configure), ("build the programs", build)):
            if not self._stages.passes(self._stages.start(name, command)):
                return False
        self.programs.seal()
        return True

    def make_package(self) -> bool:
        """It embeds the programs' image, so nvcc runs only once."""
        if self._is_reused("build the package", self.package):
            return True
        image = self.programs.folder / "kernels.fatbin"
        command = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
        command += ["--no-deps", "--no-compile", "--target", str(self.package.folder), str(ROOT)]
        environment = {
            "SKBUILD_BUILD_DIR": str(self._folder / "wheel-{cache_tag}"),
            "SKBUILD_CMAKE_DEFINE": f"NDPOOL_CUDA=ON;NDPOOL_CUDA_PREBUILT={image}",
            "CMAKE_BUILD_PARALLEL_LEVEL": self._jobs,
        }
        stage = self._stages.start("build the package", command, environment=environment)
        if self._stages.passes(stage):
            self.package.seal()
        return self.package.is_current()
