"""The limits of docs/reference/limits.md, in a process with little memory and time to spare."""

import json
from pathlib import Path

import numpy as np

from helpers import run_python

CAPPED = """
import contextlib, io, json, resource, sys
import numpy as np
import ndpool
from ndpool.__main__ import main

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (256 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
"""
COMMANDS = """
for line in sys.argv[1:]:
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.redirect_stderr(text):
        status = main(line.split())
    print(json.dumps([status, text.getvalue()]))
"""
STREAM = """
stream = ndpool.Stream(ndpool.Spec("sum", (10**9,), 1, "causal"), axis=0)
print(stream.push(np.ones(1000))[-1])
with contextlib.suppress(MemoryError):
    stream.push(np.broadcast_to(1.0, 10**7))
print(stream.push(np.ones(1000))[-1])
"""
HUGE = 10**9
RUN = "run in.npy out.npy"
CONFIG = f"{RUN} --layer MaxPool2dConfig --config"
REFUSED = {
    "run nine.npy out.npy --kernel 1": "limit is 8 axes",
    f"{RUN} --kernel {2**60 + 1}": "2^60",
    f"{RUN} --kernel {HUGE} --padding {HUGE - 1} --stride 1": "2^60",
    "run promise.npy out.npy --kernel 1": "truncated",
    "run promise.pgm out.npy --kernel 1": "too many pixels",
    f"{CONFIG} long.json": "MiB",
    f"{CONFIG} many.json": "MiB",
    f"{CONFIG} deep.json": "64 deep",
    f"explain --kernel {2**40 + 1} --shape 1,1,L": "2^40",
    f"explain --kernel 1 --shape 1,1,{'(' * 5000}L{')' * 5000}": "less nesting",
    "translate --to keras --kernel 65537 --ceil-mode --shape 1,1,L": "65536",
}
WINDOWS = [
    f"--kernel {HUGE} --stride 1 --padding same",
    f"--op avg --kernel {HUGE} --stride 1 --padding {HUGE // 2}",
    f"--op lp --kernel 2 --stride 1 --padding causal --dilation {HUGE}",
    f"--kernel {HUGE} --ceil-mode",
]
USES = [RUN, "explain --shape 1,1,6,8", "translate --to onnx --shape 1,1,6,8"]


def test_refusals_and_huge_windows_cost_little(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("in.npy", np.ones((1, 1, 6, 8), np.float32))
    np.save("nine.npy", np.ones((1,) * 9))
    with Path("promise.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (1, 1, HUGE)}
        np.lib.format.write_array_header_1_0(file, header)
    Path("promise.pgm").write_text("P5 100000 100000 255 ")
    with Path("long.json").open("wb") as file:
        file.truncate(1 << 29)
    Path("many.json").write_text(f"[{'{},' * 5_000_000}0]")
    Path("deep.json").write_text("[" * 10**6)

    accepted = [f"{use} {window}" for use in USES for window in WINDOWS]
    finished = run_python("-c", CAPPED + COMMANDS, *REFUSED, *accepted)
    assert (finished.returncode, finished.stderr) == (0, "")
    results = map(json.loads, finished.stdout.splitlines())
    for line, (status, text) in zip([*REFUSED, *accepted], results, strict=True):
        assert status == (line in REFUSED), text
        assert REFUSED.get(line, "(1, 1, 6, 8)") in text


def test_a_stream_grows_with_its_frames_and_survives_too_many():
    finished = run_python("-c", CAPPED + STREAM)
    assert (finished.stdout.split(), finished.stderr) == (["1000.0", "2000.0"], "")
