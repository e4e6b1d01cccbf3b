"""Prints the line coverage of src/ by folder. `scripts/test coverage` calls it.

A line counts as covered if any program ran it, in any instantiation of its template.
"""

import argparse
import os
import subprocess
from collections import defaultdict
from pathlib import Path


def programs_in(folders: list[Path]) -> list[Path]:
    files = {path.resolve() for folder in folders for path in folder.rglob("*") if path.is_file()}
    runnable = (path for path in files if path.suffix == ".so" or os.access(path, os.X_OK))
    return [path for path in runnable if b"__llvm_cov" in path.read_bytes()]


def lines_run(profile: Path, programs: list[Path]) -> dict[Path, dict[int, bool]]:
    lines: dict[Path, dict[int, bool]] = defaultdict(dict)
    # One at a time, since llvm-cov keeps only the first copy of each function.
    for program in programs:
        command = ["llvm-cov", "export", "-format=lcov", "-skip-functions", "-skip-branches"]
        report = subprocess.check_output(
            [*command, f"-instr-profile={profile}", program], text=True, stderr=subprocess.DEVNULL
        )
        file: dict[int, bool] = {}
        for record in report.splitlines():
            kind, _, value = record.partition(":")
            if kind == "SF":
                file = lines[Path(os.path.relpath(value))]
            elif kind == "DA":
                number, count = map(int, value.split(",")[:2])
                file[number] = file.get(number, False) or count > 0
    return {path: file for path, file in sorted(lines.items()) if path.is_relative_to("src")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profiles", type=Path, help="the folder of .profraw files")
    parser.add_argument("folders", type=Path, nargs="+", help="folders of instrumented programs")
    arguments = parser.parse_args()

    profile = arguments.profiles / "all.profdata"
    raw = arguments.profiles.glob("*.profraw")
    subprocess.run(["llvm-profdata", "merge", "-o", profile, *raw], check=True)
    lines = lines_run(profile, programs_in(arguments.folders))

    folders: dict[str, list[bool]] = defaultdict(list)
    for path, file in lines.items():
        folders[str(path.parent)] += file.values()
    folders["all"] = [is_run for file in lines.values() for is_run in file.values()]
    for name, runs in folders.items():
        print(f"{name:20} {sum(runs):6} of {len(runs):6} lines {sum(runs) / len(runs):7.1%}")

    listing = arguments.profiles.parent / "uncovered.txt"
    with listing.open("w") as out:
        for path, file in lines.items():
            text = path.read_text().splitlines()
            out.writelines(f"{path}:{n}: {text[n - 1]}\n" for n in sorted(file) if not file[n])
    print(f"{os.path.relpath(listing)} lists the other lines")


if __name__ == "__main__":
    main()
