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
from bench.gpu.build import Build
from bench.gpu.stages import CORES, ROOT, Stage, Stages

PARTS = ("checks", "methods", "peers", "cpu")
# compute-sanitizer says one of these where it cannot watch the device, as in some sandboxes.
_CANNOT_WATCH = ("Device not supported", "Failed to initialize")
# What the CPU's timing, which comes last, is left of the time.
_CPU_SECONDS = 75


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    add("--out", type=Path, help="default: results.md in the build folder")
    add("--build", type=Path, default=ROOT / "build/gpu-check", metavar="FOLDER")
    add("--build-only", action="store_true", help="without a GPU: build for a later run")
    add("--minutes", type=float, default=15, help="stop after this long")
    add("--layers", default="", metavar="REGEX", help="time only these on the GPU")
    add("--rehearse", action="store_true", help="without a GPU: use the simulator and the CPU")
    options = parser.parse_args()
    for part in set(options.parts) - set(PARTS):
        parser.error(f"PART is {part!r}; choose from {', '.join(PARTS)}")
    options.parts = options.parts or PARTS
    options.build = options.build.resolve()
    options.out = (options.out or options.build / "results.md").resolve()
    modules = ["numpy", "nanobind", "scikit_build_core", "pip"] + ["torch"] * (
        not options.build_only
    )
    missing = [name for name in modules if not importlib.util.find_spec(name)]
    missing += [name for name in ("nvcc", "cmake") if not shutil.which(name)]
    if missing:
        parser.error(f"this needs {', '.join(missing)}, which {sys.executable} does not find")
    return options


def time_layers(stages: Stages, path: Path, start: Callable[[str], Stage]) -> None:
    """A fault on the device ends a process, so another takes the rows after it."""
    before = 0
    while not stages.passes(start(f"timing from row {before + 1}")):
        started = len(rows.started(path))
        if started in (before, len(rows.latest(path))) or stages.seconds_left() < 30:
            return
        before = started


class Run:
    def __init__(self, stages: Stages, options: argparse.Namespace) -> None:
        self.stages, self.options = stages, options
        self.build = Build(stages, options.build, options.rehearse)
        self.programs = self.build.programs.folder
        self.device = "cpu" if options.rehearse else "cuda"
        self.driver = {"LD_LIBRARY_PATH": str(self.programs)} if options.rehearse else {}

    def python(self, name: str, module: str, *words: object, seconds: float = 3600) -> Stage:
        paths = [str(self.build.package.folder), os.environ.get("PYTHONPATH", ".")]
        environment = {
            "PYTHONPATH": os.pathsep.join(paths),
            "TORCHINDUCTOR_CACHE_DIR": str(self.options.build / "inductor"),
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
        }
        if module in ("bench.gpu.apart", "bench.gpu.methods"):
            environment |= self.driver
        command = [sys.executable, "-m", module, *words]
        return self.stages.start(name, command, seconds=seconds, environment=environment)

    def precompile(self) -> None:
        """Compiling takes torch.compile longer than all the timing, so it starts first."""
        workers = max(1, CORES * 3 // 4 if self.build.programs.is_current() else CORES // 2)
        for worker in range(workers):
            words = self.device, self.options.layers, worker, workers
            name = f"torch.compile {worker + 1}/{workers}"
            self.python(name, "bench.gpu.precompile", *words).is_optional = True

    def check_kernels(self) -> None:
        program = self.programs / "cuda_check"
        for kind in ("fixed", "random"):
            self.python(f"{kind} problems", "bench.gpu.apart", program, kind, 120)
        for tool in ("memcheck", "racecheck"):
            if self.options.rehearse or not shutil.which("compute-sanitizer"):
                reason = "a rehearsal" if self.options.rehearse else "it is not on the PATH"
                self.stages.skip(tool, reason)
                continue
            groups = ["every_kernel", "every_keyword", "missing_alone"]
            groups += ["large_arrays", "long_edges", "tiles"] * (tool == "memcheck")
            command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", program]
            self.stages.start(tool, [*command, *groups], seconds=120, excuses=_CANNOT_WATCH)

    def time_methods(self) -> None:
        words = self.device, self.options.layers, self.options.build / "methods.jsonl"
        program = self.programs / "cuda_time_methods"
        self.stages.passes(self.python("time the methods", "bench.gpu.methods", *words, program))

    def time_peers(self) -> None:
        path = self.options.build / "rows.jsonl"
        spare = 10 + _CPU_SECONDS * ("cpu" in self.options.parts)

        def start(name: str) -> Stage:
            seconds = self.stages.seconds_left() - spare
            return self.python(
                name, "bench.gpu.timing", self.device, self.options.layers, path, seconds
            )

        time_layers(self.stages, path, start)

    def time_cpu(self) -> None:
        cores = len(os.sched_getaffinity(0))
        threads = ",".join(map(str, sorted({1, min(4, cores), cores})))
        words = ["--shims", self.programs, "--suite", "layers", "--peers", "pytorch"]
        words += ["--threads", threads, "--passes", 2, "--out", self.options.build / "cpu"]
        self.stages.passes(self.python("time the CPU", "bench", *words))

    def all_parts(self) -> None:
        stages, parts = self.stages, self.options.parts
        if self.options.build_only:
            if self.build.make_programs():
                self.build.make_package()
            return
        if not stages.passes(self.python("find the device", "bench.gpu.machine", self.device)):
            return
        if "peers" in parts:
            self.precompile()
        if not self.build.make_programs():
            return
        if "checks" in parts:
            self.check_kernels()
        has_package = ("checks" in parts or "peers" in parts) and self.build.make_package()
        if has_package and "checks" in parts:
            self.python("PyTorch and CuPy arrays", "bench.gpu.interop", self.device, seconds=120)
        # Nothing else may run during the timing, which needs a share of the time that is left.
        stages.finish(within=stages.seconds_left() * (1 if set(parts) == {"checks"} else 0.4))
        if "methods" in parts:
            self.time_methods()
        if has_package and "peers" in parts:
            self.time_peers()
        if "cpu" in parts:
            self.time_cpu()


def main() -> int:
    options = _options()
    started = time.monotonic()
    for folder in (options.build, options.out.parent):
        folder.mkdir(parents=True, exist_ok=True)
    for name in ("rows.jsonl", "methods.jsonl"):
        (options.build / name).write_text("")

    def write_results() -> str:
        seconds = time.monotonic() - started
        summary, details = report.write_up(stages.all, options.build, options.rehearse, seconds)
        partial = options.out.with_name(f"{options.out.name}.partial")
        partial.write_text(summary + details, encoding="utf-8")
        partial.replace(options.out)
        return summary

    # So that the stages are stopped, and the results written, if a time limit outside ends this.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Terminated."))
    stages = Stages(options.build, options.minutes * 60, write_results)
    try:
        Run(stages, options).all_parts()
        stages.finish(within=stages.seconds_left())
    finally:
        stages.finish(within=0)
        print(f"{write_results()}\nThe results are in {options.out}")
    return 0 if all(stage.is_fine for stage in stages.all) else 1


if __name__ == "__main__":
    sys.exit(main())
