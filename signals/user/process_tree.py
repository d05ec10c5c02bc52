"""Ending every process that a user's model has started."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress

import psutil

TERMINATION_GRACE_SECONDS = 0.5
KILL_TIMEOUT_SECONDS = 2
PR_SET_CHILD_SUBREAPER = 36


def become_subreaper() -> None:
    """On Linux, adopt orphaned descendants, so that `end_descendants` finds those that have detached."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants(pid: int) -> None:
    """Terminate the descendants of `pid`, and kill those that are left after `TERMINATION_GRACE_SECONDS`.

    A pool's resource tracker ignores SIGTERM, and uses that time to release its semaphores.
    """
    started_at, descendants = time.monotonic(), set[psutil.Process]()
    while (elapsed_seconds := time.monotonic() - started_at) < KILL_TIMEOUT_SECONDS:
        with suppress(psutil.Error):
            descendants.update(psutil.Process(pid).children(recursive=True))
        if not (descendants := set(filter(_is_alive, descendants))):
            return
        for process in descendants:
            with suppress(psutil.Error):
                if elapsed_seconds < TERMINATION_GRACE_SECONDS:
                    process.terminate()
                else:
                    process.kill()
        time.sleep(0.005)


def kill_process_group(leader_pid: int) -> None:
    """Kill the group's members, which include those whose parent has died. Windows has no such groups."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader_pid, signal.SIGKILL)


def reap_children() -> None:
    """Collect the exit status of the orphans that a subreaper has adopted."""
    if sys.platform == "linux":
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
