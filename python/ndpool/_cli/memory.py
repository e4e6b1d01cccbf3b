"""The option `--memory`, and what it leaves for tiles."""

import argparse
import re
from collections.abc import Mapping

from .formats.lazy import LazyArray
from .messages import CommandError

# What the interpreter and its modules take before any data is read. Measured.
BASE_BYTES = 36 << 20


def memory_size(text: str) -> int:
    found = re.fullmatch(r"\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*(?:([kmgt])i?)?b?\s*", text.lower())
    size = float(found[1]) * 1024 ** " kmgt".index(found[2] or " ") if found else 0
    if size < 1024:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size of 1K or more; write 512M or 2G")
    return int(min(size, 2**59))


def add_memory_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--memory",
        type=memory_size,
        default="1G",
        metavar="SIZE",
        help="about the most memory to use for a file that is not a picture (default: 1G)",
    )


def working_bytes(memory: int, arrays: Mapping[str, LazyArray], writer_bytes: int = 0) -> int:
    """What is left for tiles, once the libraries have read `arrays` and written the result.

    The keys name the arguments. The arrays are read in turn, so the largest chunks decide.
    """
    chunk, name = max(
        ((each.decoding_bytes, name) for name, each in arrays.items()), default=(0, "")
    )
    if 2 * chunk > memory:
        raise CommandError(
            f"a chunk of {name} holds {chunk / 2**20:.3g} MiB, and reading one takes twice that; "
            "raise --memory"
        )
    # Equal figures are those of one library, which is loaded once.
    libraries = sum({writer_bytes, *(each.library_bytes for each in arrays.values())})
    return max(memory - BASE_BYTES - libraries - 6 * chunk, memory // 8)
