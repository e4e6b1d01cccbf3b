"""Replaces files and folders whole or not at all."""

import os
import secrets
import shutil
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import permutations
from pathlib import Path
from typing import BinaryIO, TypeAlias

from . import system
from .messages import CommandError, reason

Writer: TypeAlias = Callable[[BinaryIO], object]


def check_replaceable(path: Path) -> None:
    """Refuses, before any work is done, a path that plainly cannot be written."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise CommandError(f"cannot write {path}: its folder does not exist; create it first")
    if target.exists() and not target.is_file():
        raise CommandError(f"cannot write {path}: it is not a regular file; give another name")
    if target.exists() and not os.access(target, os.W_OK):
        raise CommandError(f"cannot write {path}: it is read-only; give another name")


def check_apart(paths: Mapping[str, Path]) -> None:
    """Refuses destinations of which one would replace the other. The keys name the arguments."""
    for (name, path), (other_name, other) in permutations(paths.items(), 2):
        inner, outer = Path(os.path.realpath(path)), Path(os.path.realpath(other))
        if inner == outer:
            raise CommandError(f"{name} and {other_name} are both {path}; give two names")
        if inner.is_relative_to(outer):
            raise CommandError(
                f"{name} is {path}, which lies within {other_name}, {other}; put it elsewhere"
            )


def replace_files(writers: Mapping[Path, Writer]) -> None:
    """Writes each file beside its target, and renames none until all are on the disk."""
    with replacing(writers) as drafts:
        for path, write in writers.items():
            with writing(path), drafts[path].open("wb") as file:
                write(file)


@contextmanager
def replacing(paths: Iterable[Path]) -> Iterator[dict[Path, Path]]:
    """Gives a draft beside each path, to be made a file or a folder. If all goes well, they take
    the paths' places. Otherwise none does.

    A symbolic link is followed, and existing permissions are kept.
    """
    targets = {path: Path(os.path.realpath(path)) for path in paths}
    drafts = {
        path: target.with_name(f".ndpool-{secrets.token_hex(8)}.tmp")
        for path, target in targets.items()
    }
    try:
        for path, target in targets.items():
            with writing(path):
                _inherit_permissions(target, drafts[path])
        yield drafts
        for path, draft in drafts.items():
            with writing(path):
                _sync(draft)
        with uninterrupted(), ExitStack() as undo:
            for position, (path, draft) in enumerate(drafts.items(), 1):
                with writing(path):
                    if position == len(drafts) and not targets[path].is_dir():
                        # Nothing can fail after this, and it is one step on every system.
                        draft.replace(targets[path])
                    else:
                        _swap(draft, targets[path])
                        undo.callback(_swap, targets[path], draft)
            undo.pop_all()
    finally:
        with uninterrupted():
            for draft in drafts.values():
                if draft.is_dir():
                    # An old folder that cannot be removed must not fail work that is done.
                    shutil.rmtree(draft, ignore_errors=True)
                elif draft.exists():
                    draft.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names `path` in the system's errors."""
    try:
        yield
    except OSError as error:
        raise CommandError(f"cannot write {path}: {reason(error)}") from error


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and termination until the block ends."""
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda caught, _frame: held.append(caught))
        for number in (signal.SIGINT, *system.STOP_SIGNALS)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


def _inherit_permissions(target: Path, draft: Path) -> None:
    if target.exists():
        (draft.mkdir if target.is_dir() else draft.touch)(exist_ok=False)
        shutil.copymode(target, draft)


def _sync(draft: Path) -> None:
    for path in draft.rglob("*") if draft.is_dir() else [draft]:
        if path.is_file():
            system.flush_to_disk(path)


def _swap(source: Path, target: Path) -> None:
    """Moves `source` to `target`. Whatever was at `target` ends up at `source`."""
    if not target.exists():
        source.rename(target)
    elif not system.exchange(source, target):
        aside = target.with_name(f".ndpool-{secrets.token_hex(8)}.old")
        target.rename(aside)
        try:
            source.rename(target)
        except OSError:
            aside.rename(target)
            raise
        aside.rename(source)
