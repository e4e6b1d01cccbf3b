"""How scripts/gpu-instructions counts, on listings that are short enough to count by eye."""

import importlib
from pathlib import Path

import pytest


@pytest.fixture
def count(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    sass = importlib.import_module("bench.gpu.sass")
    instructions = importlib.import_module("bench.gpu.instructions")

    def count(name, stride, text):
        lines = [line.strip() for line in text.split("|")]
        listing = [line if line.endswith(":") else f"  /*0000*/  {line} ;" for line in lines]
        kernel = sass.parse(name, 32, "\n".join(listing))
        return kernel, instructions.count(kernel, stride)

    return count


def test_a_packed_patch_counts_all_but_its_repair_and_its_subroutines(count):
    kernel, counted = count(
        "packed_total_k2s2_float32",
        2,
        """LDG.E.128 R4 | @P0 BRA `(.L_1) | MUFU.RCP R1 | .L_1: | FADD R4 | STG.E.128 R4
        | STL [R1], R0 (*"SpillRefill"*) | .L_2: | DADD R2 | STG.E R2 | @P0 BRA `(.L_2) | EXIT
        | DFMA R2 | RET""",
    )
    assert kernel.spills == 1
    assert counted == (6 / 80, 7 / 80)


def test_a_staged_patch_pays_for_its_copies_and_a_quarter_of_its_tile(count):
    stores = " | STS.U16 R0" * 16
    _, counted = count(
        "staged_max_k2s2_float16",
        2,
        f"""IMAD | IMAD | IMAD | STS.128 R0 | BAR.SYNC | .L_1: | LDGSTS.E.128 | @P0 BRA `(.L_1)
        | BAR.SYNC {stores} | BAR.SYNC | .L_2: | LDS.128 | STG.E.128 | @P0 BRA `(.L_2) | EXIT""",
    )
    # 32 bytes go out in two packets, and 128 come in in eight.
    assert counted.most == (4 / 4 + 3 + 8 * 2 + 16 + 2 * 3 + 1) / 160


def test_the_direct_kernel_reads_a_row_for_each_step_of_the_stride(count):
    _, counted = count(
        "spaced_max_float32",
        2,
        """IMAD | .L_1: | MOV | .L_2: | LDG.E | @P0 BRA `(.L_2) | STG.E | @P1 BRA `(.L_1)
        | EXIT""",
    )
    assert counted.most == (2 + 8 * (3 + 2 * 2)) / (8 * 4 * 5)
