"""Builds, checks and times the CUDA back end on this machine's GPU, and writes one results file."""

import argparse
import importlib.util
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench.gpu import report, rows
from bench.gpu.stages import ROOT, Stage, Stages

# compute-sanitizer says one of these where it cannot watch the device, as in some sandboxes.
_CANNOT_WATCH = ("Device not supported", "Failed to initialize")
# A container may show all of its host's cores, and each job takes a gigabyte or two.
_CORES = min(len(os.sched_getaffinity(0)), 16)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("--out", type=Path, help="default: results.md in the build folder")
    parser.add_argument("--build", type=Path, default=ROOT / "build/gpu-check", metavar="FOLDER")
    parser.add_argument("--minutes", type=float, default=7.5, help="stop after this long")
    parser.add_argument("--layers", default="", metavar="REGEX", help="time only these")
    parser.add_argument(
        "--rehearse",
        action="store_true",
        help="without a GPU: check on the simulator, and time small arrays on the CPU",
    )
    options = parser.parse_args()
    options.build = options.build.resolve()
    options.out = (options.out or options.build / "results.md").resolve()
    modules = ("torch", "numpy", "nanobind", "scikit_build_core", "pip")
    missing = [name for name in modules if not importlib.util.find_spec(name)]
    missing += [name for name in ("nvcc", "cmake") if not shutil.which(name)]
    if missing:
        parser.error(f"this needs {', '.join(missing)}, which {sys.executable} does not find")
    return options


def _build(stages: Stages, folder: Path, rehearse: bool) -> list[Stage]:
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(_CORES)
    shutil.rmtree(folder / "site", ignore_errors=True)
    package = stages.start(
        "build the package",
        [
            *(sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"),
            *("--no-deps", "--target", folder / "site", ROOT),
        ],
        environment={
            "SKBUILD_BUILD_DIR": str(folder / "wheel"),
            "SKBUILD_CMAKE_DEFINE": "NDPOOL_CUDA=ON",
            "CMAKE_BUILD_PARALLEL_LEVEL": jobs,
        },
    )
    source, binary = ROOT / "tests/cuda/device", folder / "check"
    configure = ["cmake", "-S", source, "-B", binary, "-DCMAKE_BUILD_TYPE=Release"]
    if not stages.passes(stages.start("configure the checks", configure)):
        return [package, stages.all[-1]]
    targets = ["cuda_check", *["cuda_simulator"] * rehearse]
    command = ["cmake", "--build", binary, "--parallel", jobs, "--target", *targets]
    return [package, stages.start("build the checks", command)]


def _check(stages: Stages, folder: Path, rehearse: bool) -> None:
    program = folder / "check/cuda_check"
    driver = {"LD_LIBRARY_PATH": str(folder / "check/simulator")} if rehearse else {}
    for kind in ("fixed", "random"):
        apart = [sys.executable, "-m", "bench.gpu.apart", program, kind, 60]
        stages.start(f"{kind} problems", apart, environment=driver)
    for tool in ("memcheck", "racecheck"):
        if rehearse or not shutil.which("compute-sanitizer"):
            stages.skip(tool, "a rehearsal" if rehearse else "compute-sanitizer is not on the PATH")
            continue
        groups = ["every_kernel", "large_arrays", *["anything"] * (tool == "memcheck")]
        command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", program, *groups]
        stages.start(tool, command, seconds=120, excuses=_CANNOT_WATCH)


def time_layers(stages: Stages, path: Path, start: Callable[[str], Stage]) -> None:
    """A fault on the device ends a process, so another takes the rows after it."""
    before = 0
    while not stages.passes(start(f"timing from row {before + 1}")):
        started = len(rows.started(path))
        if started in (before, len(rows.latest(path))) or stages.seconds_left() < 30:
            return
        before = started


def _run(stages: Stages, options: argparse.Namespace) -> None:
    folder = options.build
    device = "cpu" if options.rehearse else "cuda"
    environment = {
        "PYTHONPATH": os.pathsep.join([str(folder / "site"), os.environ.get("PYTHONPATH", ".")]),
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }

    def python(name: str, module: str, *words: object, seconds: float = 3600) -> Stage:
        command = [sys.executable, "-m", f"bench.gpu.{module}", device, *words]
        return stages.start(name, command, seconds=seconds, environment=environment)

    if not stages.passes(python("find the device", "machine")):
        return
    # Compiling takes torch.compile longer than all the timing, so its cache is filled meanwhile.
    workers = max(1, _CORES // 2)
    for worker in range(workers):
        share = (options.layers, worker, workers)
        python(f"torch.compile {worker + 1}/{workers}", "precompile", *share).is_optional = True
    package, checks = _build(stages, folder, options.rehearse)
    if stages.passes(checks):
        _check(stages, folder, options.rehearse)
    if not stages.passes(package):
        return
    python("PyTorch and CuPy arrays", "interop", seconds=120)
    # Nothing else may run during the timing, which needs a share of the time that is left.
    stages.finish(within=stages.seconds_left() * 0.55)
    path = folder / "rows.jsonl"
    time_layers(
        stages,
        path,
        lambda name: python(name, "timing", options.layers, path, stages.seconds_left() - 15),
    )


def main() -> int:
    options = _options()
    started = time.monotonic()
    for folder in (options.build, options.out.parent):
        folder.mkdir(parents=True, exist_ok=True)
    path = options.build / "rows.jsonl"
    path.write_text("")
    # So that the stages are stopped, and the results written, if a time limit outside ends this.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Terminated."))
    stages = Stages(options.build, options.minutes * 60)
    try:
        _run(stages, options)
        stages.finish(within=stages.seconds_left())
    finally:
        stages.finish(within=0)
        summary, details = report.write_up(
            stages.all, path, options.rehearse, time.monotonic() - started
        )
        options.out.write_text(summary + details, encoding="utf-8")
        print(f"{summary}\nThe results are in {options.out}")
    return 0 if all(stage.is_fine for stage in stages.all) else 1


if __name__ == "__main__":
    sys.exit(main())
