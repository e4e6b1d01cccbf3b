"""The options that take a pooling from a config file that Burn saved."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import _core
from .messages import CommandError, reason
from .spec_options import spec_keywords

# A config takes a few hundred bytes, and parsing JSON can take eighty times its length.
MAX_MEBIBYTES, MAX_DEPTH = 1, 64
# These describe the data, of which a config says nothing.
FREE_OPTIONS = ("axes", "missing", "min_count", "fill_value", "quantization")


@dataclass(frozen=True)
class _Object:
    """A JSON object. A dict would hide a field that is given twice."""

    pairs: list[tuple[str, object]]

    def items(self) -> list[tuple[str, object]]:
        return self.pairs


def add_config_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("pooling from a file that Burn saved").add_argument
    add("--config", type=Path, metavar="FILE", help="the JSON file")
    add("--layer", metavar="NAME", help="the config's type, such as MaxPool2dConfig")
    add("--release", help="the Burn release that saved it, if its form does not tell: 0.20 or 0.21")


def config_keywords(arguments: argparse.Namespace, *, is_image: bool) -> dict[str, Any] | None:
    """The file's layer as keywords for `Spec`, or None if no file is given."""
    if arguments.config is None:
        if arguments.layer is not None or arguments.release is not None:
            raise CommandError("--layer and --release describe a file; name it with --config")
        return None
    if arguments.layer is None:
        raise CommandError(
            "Burn's files do not name their type; add it, as in --layer MaxPool2dConfig"
        )
    options = spec_keywords(arguments)
    if others := [name for name in options if name not in FREE_OPTIONS]:
        raise CommandError(f"--config and an option both set {others[0]}; leave the option out")
    try:
        document = _read_json(arguments.config)
        keywords = _core.burn_file_keywords(arguments.layer, document, arguments.release)
    except (OSError, ValueError) as error:
        problem = reason(error) if isinstance(error, OSError) else str(error)
        hint = ", with --release" if "name the release" in problem else ""
        raise CommandError(f"cannot load {arguments.config}: {problem}{hint}") from error
    if is_image or "axes" in options:
        # Burn's batch and channel axes are not wanted where the pooled axes are known.
        del keywords["min_rank"], keywords["max_rank"]
    return keywords | options


def _read_json(path: Path) -> object:
    limit = MAX_MEBIBYTES << 20
    with path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise ValueError(f"it is longer than the limit of {MAX_MEBIBYTES} MiB; check the file")
    try:
        # Given bytes, the parser tells UTF-8 from UTF-16, with or without a byte-order mark.
        return json.loads(data, object_pairs_hook=_Object)
    except UnicodeDecodeError as error:
        raise ValueError("it is not UTF-8 or UTF-16 text; give the JSON file") from error
    except json.JSONDecodeError as error:
        raise ValueError(f"the JSON is malformed or truncated ({error})") from error
    except RecursionError as error:
        raise ValueError(f"the JSON nests more than {MAX_DEPTH} deep; check the file") from error
