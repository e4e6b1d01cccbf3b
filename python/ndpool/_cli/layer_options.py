"""The arguments that name a layer and an input shape, for explain, translate and bench."""

import argparse
import ast
import json
import re
import unicodedata
from typing import Any

from .. import Spec
from .._porting import Layer
from .burn_config import add_config_options, config_keywords
from .messages import CommandError
from .spec_options import add_spec_options, sizes, spec_keywords

EXAMPLE = "--from torch MaxPool2d kernel_size=3 stride=2"
# Python's parser reports some deep nesting as a lack of memory.
_UNREADABLE = (MemoryError, RecursionError, SyntaxError, TypeError, ValueError)


def dialect(text: str) -> tuple[str, str | None]:
    """Splits onnx:17 or burn:0.20."""
    name, _, version = text.strip().lower().partition(":")
    return name, version or None


def shape(text: str) -> tuple[int | str | None, ...]:
    """Reads 1,3,224,224 or 1x3x224x224, with names, and with ? or None for an unknown length."""
    plain = unicodedata.normalize("NFKC", text).replace("\N{MULTIPLICATION SIGN}", "x").strip()
    plain = re.sub(r"^torch\.Size\((.*)\)$", r"\1", plain)
    if re.fullmatch(r"[0-9X\s]+[0-9]", plain):
        plain = plain.lower()
    if re.fullmatch(r"\[.*\]|\([^()]*(\([^()]*\)[^()]*)*\)", plain):
        plain = plain[1:-1]
    entries = (
        plain.removesuffix(",").split(",") if "," in plain else re.split(r"\s*x\s*|\s+", plain)
    )
    lengths: list[int | str | None] = []
    for entry in (each.strip().strip("'\"") for each in entries):
        if not entry:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a shape; write 1,3,224,224 or N,C,H,W"
            )
        if entry in ("?", "None", "-1"):
            lengths.append(None)
        else:
            lengths.append(int(entry) if re.fullmatch(r"-?[0-9]{1,30}", entry) else entry)
    return tuple(lengths)


def add_layer_options(
    parser: argparse.ArgumentParser, shape_help: str, *, has_input_dtype: bool = False
) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="LAYER NAME=VALUE",
        help=f"a framework's layer and its attributes, as in {EXAMPLE}; or one word, such as "
        "'MaxPool2d(kernel_size=3, stride=2)'",
    )
    parser.add_argument(
        "--from",
        dest="source",
        type=dialect,
        metavar="DIALECT",
        help="burn, keras, onnx, tensorrt, tflite, torch or tract; with a version, onnx:17, "
        "burn:0.20 or tract:0.23.8",
    )
    parser.add_argument("--shape", type=shape, help=shape_help)
    add_config_options(parser)
    add_spec_options(parser, has_input_dtype=has_input_dtype)


def read_layer(arguments: argparse.Namespace) -> Layer | Spec:
    """A framework's layer, a file that Burn saved, or the options of `ndpool run`."""
    words, options = arguments.words, spec_keywords(arguments)
    if arguments.config is not None:
        name, version = arguments.source or ("burn", None)
        if words or name != "burn":
            raise CommandError("--config is a whole Burn layer; leave out the other layer")
        arguments.release = arguments.release or version
        return Spec(**(config_keywords(arguments, is_image=False) or {}))
    words = [arguments.layer, *words] if arguments.layer else words
    if arguments.release is not None:
        raise CommandError("--release describes a file; for a layer write --from burn:0.20")
    if arguments.source is None and not words and {"kernel", "output_size"} & set(options):
        return Spec(**{"op": "max", **options})
    if arguments.source is None or not words:
        raise CommandError(f"name a dialect and a layer, as in: {EXAMPLE}")
    if options:
        raise CommandError(
            f"an option sets {next(iter(options))}, but a framework's layer takes its own "
            f"attributes, as in: {EXAMPLE}"
        )
    name, pairs = _parse_call(" ".join(words)) if "(" in words[0] else _parse_words(words)
    attributes = dict(pairs)
    if len(attributes) < len(pairs):
        twice = next(key for key, _ in pairs if sum(key == other for other, _ in pairs) > 1)
        raise CommandError(f"{twice} is given twice; give it once")
    # A prefix such as torch.nn. is dropped.
    return Layer(arguments.source[0], name.rpartition(".")[2], arguments.source[1], attributes)


def _parse_words(words: list[str]) -> tuple[str, list[tuple[str, Any]]]:
    pairs = []
    for word in words[1:]:
        name, equals, value = word.partition("=")
        if not equals or not name:
            raise CommandError(f"{word!r} is not NAME=VALUE; write, for example, kernel_size=3,3")
        pairs.append((name, _value(value)))
    return words[0], pairs


def _value(text: str) -> Any:
    """Sizes, JSON, a Python literal, or else a word."""
    for read in (sizes, json.loads, ast.literal_eval):
        try:
            return read(text)
        except (argparse.ArgumentTypeError, *_UNREADABLE):
            continue
    return text


def _parse_call(text: str) -> tuple[str, list[tuple[str, Any]]]:
    """As PyTorch prints a module."""
    try:
        call = ast.parse(text.strip(), mode="eval").body
        if isinstance(call, ast.Call) and not call.args and all(k.arg for k in call.keywords):
            pairs = [(str(each.arg), _value(ast.unparse(each.value))) for each in call.keywords]
            return ast.unparse(call.func), pairs
    except _UNREADABLE:
        pass
    raise CommandError(
        f"cannot read {text[:80]!r}; name every argument, as in 'MaxPool2d(kernel_size=3)'"
    )
