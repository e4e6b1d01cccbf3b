"""The shared library, and ndpool as a subproject. CTest covers the installed static library."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from shell import ROOT, attempt, block, run

PAGE = "docs/embedding/building.md"

# These use the public headers alone, so they link only if all that they use is exported.
PUBLIC_TESTS = ["api", "burn_json", "capi", "capi_memory", "dialects", "stream"]


@pytest.fixture
def environment(tmp_path):
    """With the options of the other builds, so that the objects come from ccache."""
    options = tmp_path / "options.cmake"
    options.write_text(
        'set(NDPOOL_WERROR ON CACHE BOOL "")\nset(NDPOOL_CUDA OFF CACHE STRING "")\n'
    )
    return os.environ | {
        "HOME": str(tmp_path),
        "CMAKE_GENERATOR": "Ninja",
        "CMAKE_TOOLCHAIN_FILE": str(options),
        "CMAKE_CXX_COMPILER_LAUNCHER": str(ROOT / "scripts/cached-compile"),
    }


def test_shared_library(checkout, tmp_path, environment):
    run(block("sh", "BUILD_SHARED_LIBS", PAGE), checkout, environment)
    (library,) = tmp_path.glob(".local/lib*/libndpool.so")
    assert library.readlink().name == "libndpool.so.0"
    assert not library.with_suffix(".a").exists()

    targets = " ".join(f"{name}_test" for name in [*PUBLIC_TESTS, "compat"])
    tests = [*PUBLIC_TESTS, "exports", "installed_examples", "compat.*"]
    printed = run(
        f"""cmake --preset release -D BUILD_TESTING=ON
            cmake --build --preset release --target {targets}
            ctest --test-dir build/release --output-on-failure -R '^({"|".join(tests)})$'""",
        checkout,
        environment,
    )
    for name in tests:
        assert re.search(rf"Test +#\d+: {name} \.* +Passed", printed)


def test_add_subdirectory(checkout, environment):
    """The parent knows only C, and a folder of it C++."""
    parent = checkout.parent
    shutil.copy(ROOT / "examples/c_quickstart.c", parent / "app.c")
    (parent / "CMakeLists.txt").write_text(
        block("cmake", "add_subdirectory", PAGE)
        + """include(CTest)
             if(BUILD_TESTING)
               add_test(NAME app COMMAND app)
             endif()
             add_subdirectory(cxx)"""
    )
    (parent / "cxx").mkdir()
    (parent / "cxx/CMakeLists.txt").write_text(
        """project(cxx LANGUAGES CXX)
           add_executable(quickstart ../ndpool/examples/quickstart.cpp)
           target_link_libraries(quickstart PRIVATE ndpool::ndpool)"""
    )
    build = "ndpool/build/parent"  # Where scripts/cached-compile hits.
    run(
        f"cmake -B {build} -D CMAKE_BUILD_TYPE=Release && cmake --build {build}",
        parent,
        environment,
    )

    assert "max: 50 70 130 150" in run(f"{build}/app", parent)
    assert "5 7 13 15" in run(f"{build}/cxx/quickstart", parent)
    assert "0 tests failed out of 1" in run(f"ctest --test-dir {build}", parent)
    run(f"cmake --install {build} --prefix prefix", parent)
    assert not (parent / "prefix").exists()


def test_a_small_build(checkout, environment):
    """Sizes depend on the compiler alone, so unlike a time this can be a test."""
    shutil.copy(ROOT / "tests/packages/small_build.c", checkout / "app.c")
    run(block("sh", "NDPOOL_OPS", PAGE), checkout, environment)
    assert run("./app", checkout).splitlines() == [
        "5 7 13 15",
        "2.5 4.5 10.5 12.5",
        "op is min, which this build of ndpool leaves out; add it to NDPOOL_OPS",
        "the input has type int32, which this build of ndpool leaves out; add it to NDPOOL_TYPES",
    ]
    assert (checkout / "app").stat().st_size < 1_000_000


@pytest.mark.parametrize("option", ["NDPOOL_OPS=mean", "NDPOOL_TYPES=float"])
def test_an_unknown_op_or_type_is_refused(checkout, environment, option):
    status, printed = attempt(f"cmake --preset release -D {option}", checkout, environment)
    assert status != 0
    assert re.search(r'is "\w+"; leave it empty, or choose from\s+(max;min|float32;)', printed)


def test_the_headers_need_nothing_that_microsofts_compiler_lacks():
    """<windows.h> defines these macros. GCC's extensions have reserved names."""
    headers = sorted((ROOT / "include/ndpool").iterdir())
    includes = "".join(f'#include "{header}"\n' for header in headers)
    standard = set(re.findall(r"#include <\w+>\n", "".join(map(Path.read_text, headers))))
    macros = "#define min(a, b) ?\n#define max(a, b) ?\n#define near\n#define far\n"
    subprocess.run(
        [
            "c++",
            "-std=c++20",
            "-pedantic-errors",
            "-fsyntax-only",
            f"-I{ROOT}/include",
            "-xc++",
            "-",
        ],
        input="".join(standard) + macros + includes,
        text=True,
        check=True,
    )
    reserved = {word for header in headers for word in re.findall(r"\b__\w+", header.read_text())}
    assert reserved == {"__attribute__", "__cplusplus", "__declspec"}
    assert [each.name for each in headers if "__attribute__" in each.read_text()] == ["export.h"]
