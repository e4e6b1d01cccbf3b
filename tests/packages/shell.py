"""Runs the commands that the manual gives."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def block(language, words, page="docs/install.md"):
    """The page's one example that holds `words`."""
    text = (ROOT / page).read_text()
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    (found,) = [each for each in blocks if words in each]
    return found


def attempt(script, folder, environment=None):
    """Returns the exit status and all that was printed."""
    finished = subprocess.run(
        ["bash", "-ec", script],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return finished.returncode, finished.stdout


def run(script, folder, environment=None):
    status, printed = attempt(script, folder, environment)
    assert status == 0, f"{script}\n{printed[-8000:]}"
    return printed
