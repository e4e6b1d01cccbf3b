"""The options that describe a pooling, for every subcommand that takes one."""

import argparse
import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .._core import Quantization, Spec, op_names
from .dimensions import by_name, or_names


def _entries(text: str) -> tuple[list[str], bool]:
    """Splits 3, 3,3, 3x3, "3 3" or (3, 3). Also says whether it is a list, as "3," is."""
    plain = unicodedata.normalize("NFKC", text).strip()
    inner = plain[1:-1].strip() if plain[:1] + plain[-1:] in ("()", "[]") else plain
    entries = re.split(r"\s*[,xX\N{MULTIPLICATION SIGN}]\s*|\s+", inner.removesuffix(",").strip())
    return entries, len(entries) > 1 or inner != plain or inner.endswith(",")


def _integer(text: str) -> int:
    if not re.fullmatch(r"[+-]?[0-9]+", text):
        raise ValueError(text)
    return int(text)


def sizes(text: str) -> int | tuple[int, ...]:
    entries, is_list = _entries(text)
    try:
        values = tuple(map(_integer, entries))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a list of whole numbers; write 3, 3,3 or 3x3"
        ) from None
    return values if is_list else values[0]


def padding(text: str) -> int | str | tuple[tuple[int, int], ...]:
    if text.strip()[:1].isalpha():
        return text.strip().lower().replace("-", "_")
    if ":" not in text:
        amounts = sizes(text)
        return amounts if isinstance(amounts, int) else tuple((n, n) for n in amounts)
    try:
        sides = [entry.partition(":") for entry in _entries(text)[0]]
        return tuple((_integer(a), _integer(b if colon else a)) for a, colon, b in sides)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not BEFORE:AFTER for each axis; write, for example, 0:1,0:1"
        ) from None


def pad_mode(text: str) -> str | tuple[str | None, ...] | None:
    names = [name.strip(" '\"") for name in text.strip().strip("()[]").lower().split(",")]
    modes = tuple(None if name == "none" else name for name in names)
    return modes if len(modes) > 1 else modes[0]


def number(text: str) -> float:
    """A whole number stays an int, since a float cannot hold all 64 bits."""
    plain = text.strip().replace("\N{MINUS SIGN}", "-")
    for read in (_integer, float):
        with suppress(ValueError):
            value: float = read(plain)
            if abs(value) != math.inf or "inf" in plain.lower():
                return value
    raise argparse.ArgumentTypeError(
        f"{text!r} is not a number that an array can hold; write, for example, -9999, 1e20 or nan"
    )


def quantization(text: str) -> Quantization:
    entries = [entry.strip() for entry in text.strip().strip("()[]").split(",")]
    keywords: dict[str, Any] = {}
    if entries[-1].lower().startswith("half"):
        keywords["rounding"] = entries.pop().lower().replace("-", "_")
    if len(entries) not in (2, 4):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not SCALE,ZERO_POINT, perhaps followed by those of OUT and by half_away; "
            "write, for example, 0.05,128 or 0.05,128,0.1,0,half_away"
        )
    numbers: list[Any] = list(map(number, entries))
    try:
        return Quantization(*numbers, **keywords)
    except (TypeError, ValueError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def op_help(default: str) -> str:
    return f"one of {', '.join(op_names)} (default: {default})"


def add_spec_options(
    parser: argparse.ArgumentParser, *, has_input_dtype: bool = False, has_names: bool = False
) -> None:
    """Each option's `dest` is a keyword of `Spec`, whose default applies if it is not given.

    `has_input_dtype` leaves `--dtype` to a command that needs it for the type of its input. With
    `has_names`, axes may be named, and `dimensions.by_position` must resolve the keywords.
    """

    def per_axis(read: Callable[[str], Any]) -> Callable[[str], Any]:
        return by_name(read) if has_names else read

    by_names = ", or by name as lat=4,lon=4" if has_names else ""
    group = parser.add_argument_group("pooling", f"Write SIZES as 3, 3,3 or 3x3{by_names}.")
    add = group.add_argument
    add("--op", type=str.lower, help=op_help("max"))
    kind = group.add_mutually_exclusive_group().add_argument
    kind("--kernel", type=per_axis(sizes), metavar="SIZES", help="the size of a sliding window")
    kind(
        "--output-size", type=per_axis(sizes), metavar="SIZES", help="pool adaptively to this size"
    )
    kind("--global", dest="output_size", action="store_const", const=1, help="pool whole axes")
    add(
        "--stride",
        type=per_axis(sizes),
        metavar="SIZES",
        help="the step between windows (default: kernel)",
    )
    add(
        "--padding",
        type=per_axis(padding),
        help="SIZES, BEFORE:AFTER per axis, valid, same, same_upper, same_lower or causal",
    )
    add(
        "--pad-mode",
        type=per_axis(pad_mode),
        metavar="MODE",
        help="what padding holds: constant, edge, reflect, symmetric or wrap, as in numpy.pad; "
        "or one per axis, as in none,wrap (default: nothing)",
    )
    add("--pad-value", type=number, metavar="V", help="for --pad-mode constant (default: 0)")
    add(
        "--dilation", type=per_axis(sizes), metavar="SIZES", help="the step between a window's taps"
    )
    add(
        "--axes",
        type=or_names(sizes) if has_names else sizes,
        help="the pooled axes, such as 1,2 or -1",
    )
    add("--ceil-mode", action="store_const", const=True, help="keep a last window that overhangs")
    add(
        "--exclude-pad",
        dest="count_include_pad",
        action="store_const",
        const=False,
        help="do not count padding in an average",
    )
    add("--divisor-override", type=int, metavar="N", help="divide each sum by N, for --op avg")
    add_statistic_options(group, has_input_dtype=has_input_dtype)


def add_statistic_options(group: Any, *, has_input_dtype: bool = False) -> None:
    """The options that do not describe windows. `group` is one of a parser's groups."""
    add = group.add_argument
    add("--p", type=float, help="the exponent of --op lp (default: 2)")
    add("--blend", type=float, metavar="F", help="for --op blend: from 0 (max) to 1 (average)")
    add("--ddof", type=int, metavar="N", help="for var and std: divide by N fewer than the cells")
    add("--q", type=float, help="for --op quantile: from 0 to 1 (default: 0.5)")
    add(
        "--method",
        type=str.lower,
        help="for a quantile or median between two cells: linear (the default), lower, higher, "
        "nearest or midpoint",
    )
    add(
        *([] if has_input_dtype else ["--dtype"]),
        "--result-dtype",
        dest="dtype",
        type=str.lower,
        metavar="TYPE",
        help="the result's type, float32 or float64; not for max, min, blend and mode",
    )
    add("--missing", type=number, metavar="V", help="skip cells that equal V, such as nan or -9999")
    add(
        "--min-count",
        type=int,
        metavar="N",
        help="a window with fewer valid cells gives the fill value "
        "(default: 1 with --missing, --where or --weights)",
    )
    add(
        "--fill-value",
        type=number,
        metavar="V",
        help="what such a window gives (default: the missing value, else nan, or 0 for integers)",
    )
    add(
        "--quantization",
        type=quantization,
        metavar="S,Z",
        help="for avg, max and min of int8 and uint8: the scale and the zero point; then perhaps "
        "those of the result, and half_away, as in 0.05,128,0.1,0,half_away",
    )


def spec_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as keywords for `Spec`."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    return {name: value for name, value in given.items() if hasattr(Spec, name)}
