"""Options that name their axes, as in `--kernel lat=4,lon=4` and `--axes lat,lon`."""

import argparse
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from .messages import CommandError

_WINDOW_SIZES = ("kernel", "output_size")
# What an axis gets if the option does not name it. A stride is then the kernel's size.
_DEFAULTS = {"stride": None, "dilation": 1, "padding": 0, "pad_mode": None}


def by_name(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """Extends an option's type to NAME=VALUE for each axis, which gives a dict."""

    def read_named(text: str) -> Any:
        plain = unicodedata.normalize("NFKC", text)
        if "=" not in plain:
            return read(text)
        named = {}
        for entry in re.split(r"\s*[,;]\s*|(?<=[^=\s])\s+(?=[^=\s]+\s*=)", plain.strip(" ,{}()")):
            name, _, value = (part.strip(" '\"") for part in entry.partition("="))
            if not name or not value or name in named:
                raise argparse.ArgumentTypeError(
                    f"{text!r} does not give each name one value; write, for example, lat=4,lon=4"
                )
            own = read(value)
            named[name] = own[0] if isinstance(own, tuple) and len(own) == 1 else own
        return named

    return read_named


def names(text: str) -> tuple[str, ...]:
    given = tuple(each.strip(" '\"") for each in text.strip(" ,()[]").split(","))
    if not all(given) or len(set(given)) < len(given):
        raise argparse.ArgumentTypeError(f"{text!r} does not name each axis once; write z,y,x")
    return given


def or_names(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """Extends an option's type from numbers to names."""

    def read_either(text: str) -> Any:
        try:
            return read(text)
        except argparse.ArgumentTypeError:
            if not any(map(str.isalpha, text)):
                raise
        return names(text)

    return read_either


def _option(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def named_axes(keywords: Mapping[str, Any]) -> tuple[str, ...] | None:
    """The pooled axes, if the options give them by name."""
    axes = keywords.get("axes")
    for keyword in _WINDOW_SIZES:
        if isinstance(keywords.get(keyword), dict):
            if axes is not None:
                raise CommandError("the window's size names its axes already; leave --axes out")
            return tuple(keywords[keyword])
    return axes if isinstance(axes, tuple) and isinstance(axes[0], str) else None


def check_names(pooled: Sequence[str], dims: Collection[str] | None) -> None:
    for name in pooled:
        if not dims:
            raise CommandError(f"IN does not name its axes, so it has no {name!r}; give numbers")
        if name not in dims:
            raise CommandError(f"IN has no axis {name!r}; choose from {', '.join(dims)}")


def by_position(keywords: Mapping[str, Any], dims: Sequence[str] | None) -> dict[str, Any]:
    """The keywords of `Spec` for an array with these axes. Those that it lacks are left out."""
    pooled = named_axes(keywords)
    resolved = dict(keywords)
    own = [name for name in pooled or () if name in (dims or ())]
    for keyword in (*_WINDOW_SIZES, *_DEFAULTS):
        given = keywords.get(keyword)
        if isinstance(given, tuple) and pooled:
            if len(given) != len(pooled):
                raise CommandError(
                    f"{_option(keyword)} has {len(given)} entries for the axes {','.join(pooled)}; "
                    "give one, or one for each"
                )
            given = dict(zip(pooled, given, strict=True))
        if not isinstance(given, dict):
            continue
        if others := [name for name in given if name not in (pooled or ())]:
            raise CommandError(
                f"{_option(keyword)} names {others[0]!r}, but the window does not; "
                f"name it there too, as in --kernel {others[0]}=2"
            )
        default = resolved.get("kernel", 1) if keyword == "stride" else _DEFAULTS.get(keyword)
        defaults = default if isinstance(default, tuple) else (default,) * len(own)
        resolved[keyword] = tuple(map(given.get, own, defaults))
    if pooled and dims:
        resolved["axes"] = tuple(map(dims.index, own))
    return resolved
