"""Reads the machine code of the CUDA kernels, through NVIDIA's disassembler."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

_INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(@!?\w+ )?(\S+?)[ ;](.*)")


@dataclass(frozen=True)
class Instruction:
    mnemonic: str  # With its modifiers, as in "STG.E.128".
    is_spill: bool
    target: int | None  # Where a branch goes, as an index into the kernel's code.

    @property
    def opcode(self) -> str:
        return self.mnemonic.partition(".")[0]

    @property
    def width(self) -> int:
        """The bytes that a load or a store moves."""
        bits = re.search(r"\.[US]?(8|16|64|128)\b", self.mnemonic)
        return int(bits[1]) // 8 if bits else 4


@dataclass(frozen=True)
class Kernel:
    name: str
    registers: int
    spills: int  # The instructions that move a register to local memory or back.
    code: list[Instruction]  # Up to its last exit. Subroutines for rare cases follow that.

    def loops(self) -> list[range]:
        """Outer loops come before those within them."""
        ends = {
            each.target: at + 1
            for at, each in enumerate(self.code)
            if each.target is not None and each.target <= at
        }
        return sorted((range(*loop) for loop in ends.items()), key=len, reverse=True)

    def has(self, part: range, *mnemonics: str) -> bool:
        return any(self.code[at].mnemonic.startswith(mnemonics) for at in part)


def parse(name: str, registers: int, listing: str) -> Kernel:
    labels: dict[str, int] = {}
    lines: list[re.Match[str]] = []
    for line in listing.splitlines():
        if line.endswith(":"):
            labels[line[:-1]] = len(lines)
        elif found := _INSTRUCTION.match(line):
            lines.append(found)
    code = []
    for found in lines:
        label = re.search(r"`\((.+?)\)", found[3]) if found[2].startswith("BRA") else None
        code.append(Instruction(found[2], "Spill" in found[3], labels[label[1]] if label else None))
    end = max(at for at, each in enumerate(code) if each.opcode == "EXIT") + 1
    return Kernel(name, registers, sum(each.is_spill for each in code), code[:end])


def kernels_in(image: Path, architecture: str) -> list[Kernel]:
    """`image` is a kernels.fatbin, and `architecture` is like "sm_90"."""

    def run(*command: object, cwd: str | None = None) -> str:
        return subprocess.check_output([str(word) for word in command], text=True, cwd=cwd)

    with tempfile.TemporaryDirectory() as folder:
        run("cuobjdump", "--extract-elf", f"{architecture}.cubin", image.resolve(), cwd=folder)
        (cubin,) = Path(folder).iterdir()
        usage = run("cuobjdump", "--dump-resource-usage", cubin)
        listing = run("nvdisasm", "--print-code", cubin)
    registers = dict(re.findall(r"Function ndpool_(\w+):\s+REG:(\d+)", usage))
    _, *parts = re.split(r"^\.text\.ndpool_(\w+):$", listing, flags=re.MULTILINE)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [parse(name, int(registers[name]), text) for name, text in sorted(pairs)]
