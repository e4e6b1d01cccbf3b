"""scripts/layers.py must refuse each kind of include that breaks the layers."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/layers.py"


def check(root, source, line, header):
    for name, text in [(header, ""), (source, f"// A comment.\n{line}\n")]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, "-S", SCRIPT, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "line", "header"),
    [
        ("src/core/a.cpp", '#include "geometry/b.hpp"', "src/geometry/b.hpp"),
        ("src/cpu/jobs/a.cpp", '#include "../../plan/b.hpp"', "src/plan/b.hpp"),
        ("src/cpu/a.cpp", "#  include <cuda/b.hpp>", "src/cuda/b.hpp"),
        ("src/cpu/a.cpp", '#include "kernels/b.hpp"', "src/cpu/kernels/b.hpp"),
        ("src/cpu/kernels/a.cpp", '#include "core/b.hpp"', "src/core/b.hpp"),
        ("src/cpu/kernel_api.hpp", '#include "cpu/b.hpp"', "src/cpu/b.hpp"),
        ("src/cuda/kernels/a.cu", '#include "cuda/b.hpp"', "src/cuda/b.hpp"),
        ("include/ndpool/a.hpp", '#include "core/b.hpp"', "src/core/b.hpp"),
        ("tests/oracle/a.cpp", '#include "geometry/b.hpp"', "src/geometry/b.hpp"),
        ("tests/oracle/a.cpp", '#include "ndpool/plan.hpp"', "include/ndpool/plan.hpp"),
    ],
)
def test_a_wrong_include_is_named(tmp_path, source, line, header):
    finished = check(tmp_path, source, line, header)
    assert finished.returncode == 1
    assert finished.stdout.startswith(f"{source}:2: ")
    assert finished.stdout.endswith(f" may not include {header}\n")


def test_a_layer_reaches_all_below_it(tmp_path):
    finished = check(tmp_path, "src/stream/a.cpp", '#include "core/b.hpp"', "src/core/b.hpp")
    assert finished.returncode == 0


def test_a_new_folder_must_be_placed(tmp_path):
    finished = check(tmp_path, "src/new/a.cpp", "", "src/core/b.hpp")
    assert finished.returncode == 1
    assert "src/new/a.cpp: its folder has no place" in finished.stdout
