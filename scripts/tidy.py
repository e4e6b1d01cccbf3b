"""Runs clang-tidy once on each C++ source file, in parallel. scripts/test calls it."""

import argparse
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DATABASE = "compile_commands.json"
MERGED = Path("build/tidy")
# These are built only where their library is found, and cannot be parsed without its headers.
OPTIONAL = {Path("bench/native/onednn.cpp"), Path("bench/native/xnnpack.cpp")}


def separate(entry: dict[str, str]) -> list[dict[str, str]]:
    """A unit that joins a folder's sources gives each of them its command."""
    unit = Path(entry["file"])
    if unit.parent.name != "Unity":
        return [entry]
    return [
        {**entry, "file": source, "command": entry["command"].replace(str(unit), source)}
        for source in re.findall(r'#include "(.+)"', unit.read_text())
    ]


def merge_databases(builds: list[Path]) -> set[Path]:
    """Keeps one command per file: kernels have one per instruction set, and the last is widest."""
    commands = {
        Path(entry["file"]).resolve(): entry
        for build in builds
        for unit in json.loads((build / DATABASE).read_text())
        for entry in separate(unit)
    }
    MERGED.mkdir(parents=True, exist_ok=True)
    (MERGED / DATABASE).write_text(json.dumps(list(commands.values())))
    return set(commands)


def lint(source: Path) -> bool:
    """For a file that no build lists, clang-tidy borrows a neighbour's flags."""
    # The commands are g++'s, and it alone judges warnings.
    quiet_compiler = ["--extra-arg=-w", "--extra-arg=-Wno-unknown-warning-option"]
    command = ["clang-tidy", "--quiet", "-p", str(MERGED), *quiet_compiler, str(source)]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        print(finished.stdout, finished.stderr, sep="", flush=True)
    return finished.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--builds", type=Path, nargs="+", required=True)
    parser.add_argument("--folders", type=Path, nargs="+", required=True)
    arguments = parser.parse_args()

    built = merge_databases(arguments.builds)
    skipped = {source for source in OPTIONAL if source.resolve() not in built}
    for source in sorted(skipped):
        print(f"Skipping {source}, whose library is not installed")
    found = {source for folder in arguments.folders for source in folder.rglob("*.cpp")}
    with ThreadPoolExecutor(arguments.jobs) as executor:
        clean = list(executor.map(lint, sorted(found - skipped)))
    print(f"{sum(clean)} of {len(clean)} files are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
