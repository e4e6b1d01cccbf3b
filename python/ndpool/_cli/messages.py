"""What the command tells its user."""

import importlib
import os
import re
import sys
from collections.abc import Iterable
from typing import Any

# How GDAL, Zarr, NetCDF and libtiff say it.
_LACKS_A_CODEC = "(missing|unknown) ?codec|codec not available|undefined filter|not configured"


class CommandError(Exception):
    """A refusal. The message is one line that names the cause and the fix."""


def printable(text: str) -> str:
    """Escapes line breaks and control codes, which a file's name or contents may hold."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def reason(error: BaseException) -> str:
    """Another library's error as a short clause."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    if error.args and isinstance(error.args[0], bytes):  # As ONNX's text parser gives it.
        text = error.args[0].decode(errors="replace") or text
    return text.splitlines()[0][:200].rstrip(".")


def unreadable(error: BaseException, damage: str = "it is truncated or damaged") -> str:
    """Why a library could not read a file. A valid file may need a codec that is not installed."""
    if re.search(_LACKS_A_CODEC, repr(error), re.IGNORECASE):
        return f"it needs a codec that is not installed ({reason(error)})"
    return f"{damage} ({reason(error)})"


def discard_output() -> None:
    """For a standard output that cannot be written, which Python flushes once more as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def summary(name: object, array: Any) -> str:
    return f"{name} {array.dtype.name} {array.shape}"


def report(lines: Iterable[str]) -> None:
    """Tells of work that is done. OUT has been replaced, so the command does not fail any more."""
    try:
        print(*map(printable, lines), sep="\n", flush=True)
    except OSError:
        discard_output()


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Imports an optional dependency, or says which extra has it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise CommandError(
            f"{purpose} needs the module {module.partition('.')[0]}; "
            f"install it with: pip install 'ndpool[{extra}]'"
        ) from error
