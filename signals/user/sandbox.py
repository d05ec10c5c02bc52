"""Denying a user's model the files that hold data from after its decision.

It guards against mistakes. It is no security boundary: a model can still read a copy, or use the network.
"""

import ctypes
import errno
import os
import struct
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

# From linux/landlock.h. The system call numbers are the same on x86-64 and ARM64.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
CREATE_RULESET_VERSION = 1
RULE_PATH_BENEATH = 1
ACCESS_READ_FILE = 1 << 2
ACCESS_REFER = 1 << 13
"""Moving a file between directories, which any ruleset denies unless it grants it. It needs ABI version 2."""
PR_SET_NO_NEW_PRIVS = 38


def deny_access(paths: Iterable[str]) -> None:
    """Deny this process the files at or under `paths`, for the rest of its life."""
    denied_paths = {Path(os.path.realpath(path)) for path in paths}
    if denied_paths:
        with suppress(OSError):
            _apply_landlock(denied_paths)
        _add_audit_hook(denied_paths)


def get_landlock_version() -> int:
    """Return the kernel's Landlock ABI version, or 0 if it has none."""
    with suppress(OSError):
        return _call_kernel(CREATE_RULESET, None, 0, CREATE_RULESET_VERSION)
    return 0


def _add_audit_hook(denied_paths: Collection[Path]) -> None:
    """Cover Python's own file access, on every platform, with an error that names the cause."""

    def check_access(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "sqlite3.connect") and isinstance(arguments[0], str | bytes | os.PathLike):
            path = Path(os.path.realpath(os.fsdecode(arguments[0])))
            if any(candidate in denied_paths for candidate in (path, *path.parents)):
                reason = "A model gets its data from `window` and `today`, and may not open this file"
                raise PermissionError(errno.EACCES, reason, str(path))

    sys.addaudithook(check_access)


def _apply_landlock(denied_paths: set[Path]) -> None:
    """Cover native libraries and child processes too, where the kernel can.

    Landlock only grants access, so this grants every sibling of the denied paths and of their ancestors.
    """
    if sys.platform != "linux" or not (version := get_landlock_version()):
        return
    ancestors = {
        parent
        for path in denied_paths
        if denied_paths.isdisjoint(path.parents)
        for parent in path.parents
        if parent.is_dir()
    }
    allowed_paths = {path for ancestor in ancestors for path in ancestor.iterdir()} - ancestors - denied_paths
    directory_access = ACCESS_READ_FILE | (ACCESS_REFER if version >= 2 else 0)
    ruleset = _call_kernel(CREATE_RULESET, struct.pack("=Q", directory_access), 8, 0)
    try:
        for path in allowed_paths:
            with suppress(OSError):  # It was deleted since the listing, or is not ours to open.
                # With O_NOFOLLOW, a symbolic link grants nothing on its target.
                descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
                try:
                    access = directory_access if path.is_dir() else ACCESS_READ_FILE
                    _call_kernel(
                        ADD_RULE, ruleset, RULE_PATH_BENEATH, struct.pack("=Qi", access, descriptor), 0
                    )
                finally:
                    os.close(descriptor)
        _get_libc().prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _call_kernel(RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _call_kernel(*arguments: int | bytes | None) -> int:
    if sys.platform != "linux":
        raise OSError(errno.ENOSYS, "Landlock needs Linux")
    typed_arguments = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = _get_libc().syscall(*typed_arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@cache
def _get_libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)
