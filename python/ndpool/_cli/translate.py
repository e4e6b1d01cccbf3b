"""Write a layer in another framework, or show that it has no equivalent."""

import argparse
import json
import math
from collections.abc import Sequence
from typing import Any

from .._porting import Translation, translate_layer
from .._steps import Step
from .layer_options import add_layer_options, dialect, read_layer
from .messages import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_layer_options(parser, "the input's; without it the result holds for every size")
    parser.add_argument(
        "--to", type=dialect, required=True, metavar="DIALECT", help="the target, as for --from"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def execute(arguments: argparse.Namespace) -> int:
    translation = translate_layer(read_layer(arguments), arguments.shape, *arguments.to)
    if arguments.json:
        print(json.dumps(_tree(translation)))
    else:
        print(*map(printable, str(translation).split("\n")), sep="\n")
    return 0 if translation else 1


def steps_tree(steps: Sequence[Step]) -> Any:
    return _finite([step._asdict() for step in steps])


def _finite(tree: Any) -> Any:
    """JSON has no infinity, so it becomes the text "-inf"."""
    if isinstance(tree, dict):
        return {name: _finite(value) for name, value in tree.items()}
    if isinstance(tree, list):
        return [_finite(value) for value in tree]
    return str(tree) if isinstance(tree, float) and not math.isfinite(tree) else tree


def _tree(translation: Translation) -> dict[str, Any]:
    example = translation.counterexample
    return vars(translation) | {
        "equivalent": bool(translation),
        "steps": steps_tree(translation.steps),
        "code": translation.code,
        "counterexample": example
        and {
            "input": example.input.tolist(),
            "expected": _finite(example.expected.tolist()),
            "nearest": steps_tree(example.nearest),
            "actual": None if example.actual is None else _finite(example.actual.tolist()),
        },
    }
