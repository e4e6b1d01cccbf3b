"""Runs clang-tidy, with Clang's own warnings, on all C++ sources. scripts/test calls it.

Most of clang-tidy's time goes into headers, so it reads the sources of a target's folder as one
text. They are pasted together, not included, since some checks look only at the main file.
"""

import argparse
import bisect
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

SCRATCH = Path("build/tidy").resolve()
# These are built only where their library is found, and cannot be parsed without its headers.
OPTIONAL = {Path("bench/native/onednn.cpp"), Path("bench/native/xnnpack.cpp")}
# Copies of linted code, which may never change.
FROZEN = ["tests/compat/*/*", "tests/compat/*/programs/*"]
# The commands are g++'s.
GCC_ONLY = {"-fno-tree-vrp", "-fno-gcse", "-fno-schedule-insns2", "-Wno-uninitialized"}
# See cmake/ProjectOptions.cmake for the last.
FOR_CLANG = ["-Wno-unknown-warning-option", "-Wno-deprecated-declarations"]
# For sources that these builds leave out, such as the fuzzers.
PLAIN_FLAGS = ["-std=c++20", "-Iinclude", "-Isrc", "-Itests", "-Wall", "-Wextra", *FOR_CLANG]


@dataclass
class Unit:
    flags: list[str]
    sources: list[Path] = field(default_factory=list)


def sources_of(file: Path) -> list[Path]:
    if file.parent.name != "Unity":
        return [file]
    return [Path(source) for source in re.findall(r'#include "(.+)"', file.read_text())]


def flags_of(command: str) -> list[str]:
    words = shlex.split(command)
    return [word for word in words[1 : words.index("-o")] if word not in GCC_ONLY] + FOR_CLANG


def units_in(builds: list[Path], wanted: set[Path]) -> Iterator[Unit]:
    """Each source comes once. Kernels are built for each instruction set; the last is widest."""
    kernels: dict[str, Unit] = {}
    seen: set[Path] = set()
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            flags = flags_of(entry["command"])
            sources = [path.resolve() for path in sources_of(Path(entry["file"]))]
            if isa := next((flag for flag in flags if flag.startswith("-DNDPOOL_ISA=")), None):
                unit = kernels.setdefault(isa, Unit(flags))
                unit.sources += [path for path in sources if path not in unit.sources]
            elif new := [path for path in sources if path in wanted - seen]:
                yield Unit(flags, new)
            seen.update(sources)
    yield from list(kernels.values())[-1:]


def paste(sources: list[Path]) -> tuple[list[str], list[int]]:
    """The lines, and how many precede each source. A header is included by the first to need it."""
    lines: list[str] = []
    starts = []
    for source in sources:
        starts.append(len(lines))
        included = {line for line in lines if line.startswith("#include")}
        lines += ["" if line in included else line for line in source.read_text().splitlines()]
    return lines, starts


def lint(number: int, unit: Unit) -> bool:
    lines, starts = paste(unit.sources)
    pasted = SCRATCH / f"unit{number}.cpp"
    pasted.write_text("\n".join(lines) + "\n")
    folders = sorted({f"-iquote{source.parent}" for source in unit.sources})
    command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", str(pasted), "--"]
    finished = subprocess.run(
        [*command, *unit.flags, *folders], capture_output=True, text=True, check=False
    )

    def original_place(found: re.Match[str]) -> str:
        index = bisect.bisect_left(starts, int(found[1])) - 1
        return f"{unit.sources[index]}:{int(found[1]) - starts[index]}"

    if finished.returncode != 0:
        report = finished.stdout + finished.stderr
        print(re.sub(rf"{re.escape(str(pasted))}:(\d+)", original_place, report), flush=True)
    return finished.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--builds", type=Path, nargs="+", required=True)
    parser.add_argument("--folders", type=Path, nargs="+", required=True)
    arguments = parser.parse_args()

    found = {path.resolve() for folder in arguments.folders for path in folder.rglob("*.cpp")}
    found = {path for path in found if not any(map(path.match, FROZEN))}
    units = [unit for unit in units_in(arguments.builds, found) if found & set(unit.sources)]
    listed = {source for unit in units for source in unit.sources}
    unlisted: dict[Path, Unit] = {}
    for source in sorted(found - listed):
        if Path(os.path.relpath(source)) in OPTIONAL:
            print(f"Skipping {os.path.relpath(source)}, whose library is not installed")
        else:
            unlisted.setdefault(source.parent, Unit(PLAIN_FLAGS)).sources.append(source)
    units += unlisted.values()

    SCRATCH.mkdir(parents=True, exist_ok=True)
    units.sort(key=lambda unit: -len(unit.sources))
    with ThreadPoolExecutor(arguments.jobs) as executor:
        clean = list(executor.map(lint, range(len(units)), units))
    count = len({source for unit in units for source in unit.sources})
    print(f"{sum(clean)} of {len(clean)} units, of {count} files, are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
