"""Checks that includes point one way, as docs/development/architecture.md says."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include/ndpool"
# What a folder or a file may include, besides itself. The longest name that fits a file rules it.
# Through a folder one may also include all that the folder may. A file passes nothing on.
LAYERS = {
    PUBLIC: [],
    "src/platform": [],
    "src/core": [PUBLIC, "src/platform"],
    "src/ops": ["src/core"],
    "src/geometry": ["src/ops"],
    "src/cpu": ["src/geometry"],
    "src/cuda": ["src/geometry", "src/cuda/kernels"],
    "src/plan": ["src/cpu", "src/cuda"],
    "src/regions": ["src/plan"],
    "src/stream": ["src/plan"],
    "src/json": ["src/core"],
    "src/dialects": ["src/geometry", "src/json"],
    "src/capi": ["src/dialects"],
    "src/porting": ["src/dialects"],
    "src/floor": ["src/core", "src/cpu/threads.hpp"],
    "python/src": ["src/floor", "src/porting", "src/regions", "src/stream"],
    "bench/native": [PUBLIC, "src/floor/traffic.hpp"],
    "bench/native/alternatives.cpp": ["bench/native", "src/cpu"],
    "examples": [PUBLIC],
    # Kernels are compiled apart from the rest, so what they share with it must be plain data.
    "src/cpu/kernels": [
        "src/cpu/assert.hpp",
        "src/cpu/bins_api.hpp",
        "src/cpu/kernel_api.hpp",
        "src/cpu/needed_kernels.hpp",
        "src/cpu/select_api.hpp",
    ],
    "src/cpu/needed_kernels.hpp": ["src/core/build_choice.hpp", "src/cpu/kernel_api.hpp"],
    "src/core/build_choice.hpp": [f"{PUBLIC}/enums.hpp"],
    "src/cpu/bins_api.hpp": ["src/cpu/kernel_api.hpp"],
    "src/cpu/select_api.hpp": ["src/cpu/kernel_api.hpp"],
    "src/cpu/kernel_api.hpp": [f"{PUBLIC}/enums.hpp", "src/geometry/taps.hpp"],
    "src/geometry/taps.hpp": [],
    f"{PUBLIC}/enums.hpp": [],
    "src/cuda/kernels": [
        f"{PUBLIC}/enums.hpp",
        "src/core/divider.hpp",
        "src/core/host_device.hpp",
        "src/cuda/driver_api.hpp",
        "src/geometry/plain_windows.hpp",
    ],
    # The oracle takes its problems in the public types, and shares no code with what it judges.
    "tests/oracle": [f"{PUBLIC}/array.hpp", f"{PUBLIC}/bounds.hpp", f"{PUBLIC}/spec.hpp"],
}
SEARCHED = ["bench", "examples", "include", "python", "src", "tests/oracle"]
INCLUDE_FOLDERS = [Path("include"), Path("src"), Path("tests")]
SUFFIXES = {".c", ".cpp", ".cu", ".h", ".hpp"}
# Its headers need an instruction set, so no other folder may include them.
SEALED = "src/cpu/kernels"


def layer_of(file: Path) -> str | None:
    return max((name for name in LAYERS if file.is_relative_to(name)), key=len, default=None)


def reach_of(layer: str) -> set[str]:
    reach = {layer, *LAYERS[layer]}
    return reach.union(*(reach_of(name) for name in LAYERS[layer] if not Path(name).suffix))


def may_include(layer: str, header: Path) -> bool:
    if header.is_relative_to(SEALED):
        return layer == SEALED
    return any(header.is_relative_to(name) for name in reach_of(layer))


def includes_of(file: Path, root: Path) -> Iterator[tuple[int, Path]]:
    """The line number and the file of each include that is this project's own."""
    for number, line in enumerate((root / file).read_text().splitlines(), 1):
        if found := re.match(r'\s*#\s*include\s*[<"](.+?)[>"]', line):
            for folder in [file.parent, *INCLUDE_FOLDERS]:
                if (header := (root / folder / found[1]).resolve()).is_file():
                    if header.is_relative_to(root):
                        yield number, header.relative_to(root)
                    break


def faults_in(root: Path) -> Iterator[str]:
    files = [path for folder in SEARCHED for path in sorted((root / folder).rglob("*"))]
    for file in (path.relative_to(root) for path in files if path.suffix in SUFFIXES):
        if (layer := layer_of(file)) is None:
            yield f"{file}: its folder has no place in the layers of scripts/layers.py"
            continue
        for number, header in includes_of(file, root):
            if not may_include(layer, header):
                yield f"{file}:{number}: {layer} may not include {header}"


def main() -> int:
    graphlib.TopologicalSorter(LAYERS).prepare()  # Refuses a table with a cycle.
    root = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1]).resolve()
    faults = list(faults_in(root))
    print("\n".join(faults) or "Every include follows the layers")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
