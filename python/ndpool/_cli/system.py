"""All that the command does differently on Linux, macOS and Windows."""

import ctypes
import os
import signal
import sys
from pathlib import Path

# The signals, besides Ctrl-C's, that ask a command to stop. Windows has no SIGHUP.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

# What a shell reports for a command that SIGPIPE ends. Windows has no such signal.
BROKEN_PIPE_STATUS = 141


def flush_to_disk(path: Path) -> None:
    # Windows flushes only a file that is open for writing.
    with path.open("r+b" if sys.platform == "win32" else "rb") as file:
        os.fsync(file.fileno())


def exchange(first: Path, second: Path) -> bool:
    """Swaps two names in one step, where the system and the file system can."""
    if sys.platform != "linux":
        return False
    current_folder, flag = -100, 2  # AT_FDCWD and RENAME_EXCHANGE.
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    names = (current_folder, bytes(first), current_folder, bytes(second))
    return rename is not None and rename(*names, flag) == 0
