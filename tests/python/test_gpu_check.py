"""scripts/gpu-check must keep what it has found when one of its parts fails."""

import importlib
import json
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: importlib.import_module(f"bench.gpu.{name}")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "rows.jsonl").touch()
    (tmp_path / "methods.jsonl").touch()
    return tmp_path / "rows.jsonl"


@pytest.fixture
def timing(load, monkeypatch):
    """With one call for each contender, and without torch.compile and cuDNN."""
    pytest.importorskip("torch")
    module = load("timing")
    monkeypatch.setattr(module, "seconds_of", lambda *_: 1.0)
    monkeypatch.setattr(module.Case, "compiled", None)
    monkeypatch.setattr(module.cudnn, "prepare", None)
    return module


def test_a_group_that_fails_does_not_hide_the_others(load, tmp_path, capfd):
    program = tmp_path / "check"
    program.write_text("#!/bin/sh\ncase $1 in --list) echo a b;; a) exit 1;; *) echo ran $1;; esac")
    program.chmod(0o755)
    with pytest.raises(SystemExit, match=r"1 of 2 groups failed: a$"):
        load("apart").main(str(program), "fixed", "60")
    assert "ran b" in capfd.readouterr().out


def test_the_timing_goes_on_after_a_fault_and_meets_no_target(load, timing, path, monkeypatch):
    measure = timing.measure

    def fault_if_channels_first(case, device):
        if case.x.is_contiguous():
            raise RuntimeError("an illegal memory access")
        return measure(case, device)

    monkeypatch.setattr(timing, "measure", fault_if_channels_first)
    stages = load("stages").Stages(path.parent, 600, lambda: None)

    def start(name):
        try:
            timing.main("cpu", "lenet_pool1$", str(path), "600")
        except RuntimeError:
            return stages.start(name, [sys.executable, "-c", "exit(1)"])
        return stages.start(name, [sys.executable, "-c", ""])

    load("__main__").time_layers(stages, path, start)
    summary, details = load("report").write_up(stages.all, path.parent, True, 0)
    assert "| timing from row 1 | FAILED |" in summary
    assert "| timing from row 2 | passed |" in summary
    assert "(1 of 2 rows)" in summary
    assert ": met" not in summary
    assert "| lenet_pool1 | cl |" in details
    assert "lenet_pool1, cf: its process ended" in details


def test_pytorchs_fault_in_channels_last_order_is_not_blamed_on_ndpool(timing, monkeypatch):
    case = timing.Case(timing.chosen("lenet_pool1$")[0][0], True, "cpu")
    right = case.eager()
    monkeypatch.setattr(case, "eager", lambda: lambda x: (right(x)[0] + (not x.is_contiguous()),))
    row = timing.measure(case, "cpu")
    assert "ndpool" in row["seconds"]
    assert "differs" in row["notes"]["eager"]


def test_a_choice_that_another_method_beats_is_named(load, path):
    rows = [
        {"name": "right", "layout": "cf", "copy": 1, "methods": {"staged": 1.02, "spaced": 1}},
        {"name": "wrong", "layout": "cl", "copy": 1, "methods": {"packed": 4, "scan": 2}},
    ]
    path.with_name("methods.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    summary, details = load("report").write_up([], path.parent, False, 0)
    assert "On 1 of 2 rows" in summary
    assert "| wrong | cl | packed | scan | 2.00 |" in summary
    assert "| right |" not in summary
    assert "| wrong | cl | packed: 0.25; scan: 0.50 |" in details


def test_results_are_recorded_while_a_stage_still_runs(load, tmp_path):
    recorded = tmp_path / "recorded"
    stages = load("stages").Stages(tmp_path, 60, recorded.touch)
    waits = f"import os, time\nwhile not os.path.exists({str(recorded)!r}): time.sleep(0.05)"
    assert stages.passes(stages.start("waits for a record", [sys.executable, "-c", waits]))


def test_a_build_is_reused_only_if_it_is_whole_and_has_the_same_sources(load, tmp_path):
    build = load("build")
    (tmp_path / "src").mkdir()
    (tmp_path / "src/kernel.hpp").write_text("one")

    def product():
        return build.Product(tmp_path / "product", build.digest_of(("src",), tmp_path))

    product().clear()
    assert not product().is_current()
    product().seal()
    (tmp_path / "src/kernel.hpp").touch()
    assert product().is_current()
    (tmp_path / "src/kernel.hpp").rename(tmp_path / "src/other.hpp")
    assert not product().is_current()
    product().seal()
    (tmp_path / "src/other.hpp").write_text("two")
    assert not product().is_current()


def test_each_of_the_32_layers_is_timed_in_both_precisions_and_directions(load):
    forms = load("layers").chosen("^vgg_pool1", tuple(load("layers").TARGET_SUITES))
    assert {(layer.dtype, layer.direction, is_last) for layer, is_last in forms} == {
        (dtype, direction, is_last)
        for dtype in ("float32", "float16")
        for direction in ("forward", "backward")
        for is_last in (False, True)
    }
