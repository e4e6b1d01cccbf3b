"""Replaces files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO, TypeAlias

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


def replace_files(writers: Mapping[Path, Writer]) -> None:
    """Writes each file beside its target, and renames none until all are on the disk.

    A symbolic link is followed, and an existing file's permissions are kept.
    """
    targets = {path: Path(os.path.realpath(path)) for path in writers}
    drafts = {
        path: target.with_name(f".ndpool-{secrets.token_hex(8)}.tmp")
        for path, target in targets.items()
    }
    try:
        for path, write in writers.items():
            with drafts[path].open("xb") as file:
                if targets[path].exists():
                    shutil.copymode(targets[path], drafts[path])
                write(file)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(targets[path])
    except OSError as error:
        raise CommandError(f"cannot write {path}: {reason(error)}") from error
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()
