"""The commands of docs/networks/porting.md print what the page shows."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/networks/porting.md").read_text()


def blocks(language):
    found = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
    assert found
    return found


def test_the_transcripts(command):
    for code in blocks("python"):
        exec(code, {})
    for entry in "".join(blocks("console")).split("$ ndpool ")[1:]:
        line, _, shown = entry.partition("\n")
        command.status(line)
        assert command.capture.readouterr() == (shown, "")


def test_the_benchmark(command):
    (line,) = blocks("sh")
    printed = command.succeeds(f"{line.removeprefix('ndpool')} --seconds 0.001 --peers torch")
    assert re.findall(r"^(\w+) .* \d+\.\d\d ", printed, re.MULTILINE) == [
        "floor",
        "ndpool",
        "torch",
    ]
