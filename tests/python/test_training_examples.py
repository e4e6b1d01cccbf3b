"""The two examples that train a network learn their task."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_the_network_learns(framework, capsys):
    pytest.importorskip(framework)
    runpy.run_path(str(EXAMPLES / f"train_{framework}.py"), run_name="__main__")
    assert float(capsys.readouterr().out.removeprefix("accuracy:")) > 0.95
