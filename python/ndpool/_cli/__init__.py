"""The `ndpool` command.

Each subcommand is a module, listed in SUBCOMMANDS, with a one-line docstring, an
`add_arguments(parser)` and an `execute(arguments)` that may return an exit status.
"""

import argparse
import io
import logging
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from . import bench, explain, info, lint, pyramid, run, stream, system, translate
from .messages import CommandError, discard_output, printable

SUBCOMMANDS = {
    "run": run,
    "pyramid": pyramid,
    "stream": stream,
    "explain": explain,
    "translate": translate,
    "lint": lint,
    "bench": bench,
    "info": info,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}\nSee '{self.prog} --help'.\n")


def _make_parser() -> argparse.ArgumentParser:
    # Abbreviations would stop working as options are added.
    parser = _Parser(
        prog="ndpool", description="Pool arrays, and port pooling layers.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"ndpool {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in SUBCOMMANDS.items():
        summary = module.__doc__
        module.add_arguments(
            commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        )
    return parser


def _attach_negative_values(words: Sequence[str]) -> list[str]:
    """Rewrites `--axes -2,-1` as `--axes=-2,-1`, since argparse takes the value for an option."""
    attached: list[str] = []
    for word in words:
        is_negative = re.match(r"-(\.?\d|(inf|infinity|nan)$)", word, re.IGNORECASE)
        if attached and is_negative and re.fullmatch(r"--\w[\w-]*", attached[-1]):
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _make_parser()
    arguments, rest = parser.parse_known_args(_attach_negative_values(words))
    # argparse takes one run of plain words, but an option may stand among a layer's attributes.
    if hasattr(arguments, "words") and not any(word.startswith("-") for word in rest):
        arguments.words = [*arguments.words, *rest]
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return arguments


def _stop(number: int, _frame: object) -> NoReturn:
    sys.exit(128 + number)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command and returns its exit status."""
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot spell must not fail work that is done.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Decoders warn and log about odd files, in terms that would bury the command's own message.
    logging.basicConfig(handlers=[logging.NullHandler()])
    # Leaving by an exception removes temporary files.
    previous = {
        number: signal.signal(number, _stop)
        for number in system.STOP_SIGNALS
        if signal.getsignal(number) != signal.SIG_IGN  # As nohup sets SIGHUP.
    }
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            status: int | None = SUBCOMMANDS[arguments.command].execute(arguments)
        sys.stdout.flush()
        return status or 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        discard_output()
        return system.BROKEN_PIPE_STATUS
    except MemoryError:
        problem = "there is not enough memory for the input or the result; check the sizes"
    except (CommandError, OSError, TypeError, ValueError) as error:
        problem = str(error)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    print(f"ndpool {arguments.command}: {printable(problem)}", file=sys.stderr)
    return 1
