"""Sets up the process for timing, and describes the machine. Imports nothing compiled."""

import contextlib
import ctypes
import os
import platform
import re
import time
from pathlib import Path

AVX2_CAPS = {
    "NDPOOL_MAX_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",  # OpenVINO reads this too.
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX",
    "OPENCV_IPP": "avx2",
}


def shim_path(folder: Path, name: str) -> Path:
    return folder.resolve() / f"bench_{name}.so"


def prepare_process(avx2: bool, onednn: Path | None) -> None:
    """Must run before NumPy or any contender is imported."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if avx2:
        os.environ.update(AVX2_CAPS)
    if platform.libc_ver()[0] == "glibc":
        # Freed memory stays in the heap, so peers that allocate on each call take no page faults.
        m_trim_threshold, m_mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(m_trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(m_mmap_max, 0)
    if onednn:
        # It needs the libstdc++ that it ships with, and the first copy loaded serves everyone. So
        # does its libgomp. A failure comes up again, and is reported, when the peer is loaded.
        with contextlib.suppress(OSError):
            ctypes.CDLL(str(onednn))


def _read(path: str | Path) -> str:
    try:
        return Path(path).read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def cpu_flags() -> set[str]:
    found = re.search(r"^(?:flags|Features)\s*: (.*)", _read("/proc/cpuinfo"), re.MULTILINE)
    return set(found[1].split()) if found else set()


def seconds_used_by_others() -> float:
    """A counter of the time that other processes, or the hypervisor, take on this one's cores."""
    cores = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    ticks = 0
    for name, *fields in map(str.split, _read("/proc/stat").splitlines()):
        if name in cores:
            user, nice, system, _idle, _waiting, _irq, _soft_irq, stolen = map(int, fields[:8])
            ticks += user + nice + system + stolen
    return ticks / os.sysconf("SC_CLK_TCK") - time.process_time()


def describe_machine() -> dict[str, str]:
    """Call it once the contenders are loaded."""
    model = re.search(r"^model name\s*: (.*)", _read("/proc/cpuinfo"), re.MULTILINE)
    caches = [
        f"L{_read(cache / 'level')} {_read(cache / 'size')}"
        for cache in sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"))
        if _read(cache / "type") != "Instruction"
    ]
    runtimes = set(re.findall(r"/\S*lib[gi]?omp\S*\.so\S*", _read("/proc/self/maps")))
    settings = [
        f"{name}={value}"
        for name, value in sorted(os.environ.items())
        if name in AVX2_CAPS or name.startswith(("OMP_", "GOMP_"))
    ]
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": str(len(os.sched_getaffinity(0))),
        "vectors": ", ".join(sorted(cpu_flags() & {"asimd", "avx2", "avx512f", "avx512_bf16"})),
        "caches": ", ".join(caches),
        "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "OpenMP runtimes": ", ".join(sorted(Path(path).name for path in runtimes)),
        "environment": " ".join(settings) or "default",
    }
