"""A user's model, run by a worker process so that a hang or a crash can't take ours with it."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from contextlib import suppress
from queue import Empty, SimpleQueue

from config.errors import BadInputError, DecileError, ModelError
from signals.model import CrossSection, Forecast, Window
from signals.user.interruption import raise_if_interrupted
from signals.user.job import ModelJob
from signals.user.process_tree import end_descendants, kill_process_group

MIN_BUILD_TIMEOUT_SECONDS = 60
"""Importing a model's libraries may take this long, whatever `limits.model_seconds` is."""
POLL_SECONDS = 0.05


class UserModel:
    """The worker starts at the first forecast, and is not given our keys."""

    def __init__(self, name: str, job: ModelJob, timeout_seconds: float) -> None:
        self._name, self._job, self._timeout_seconds = name, job, timeout_seconds
        self._worker: _Worker | None = None
        self._has_timed_out = False

    def forecast(self, window: Window, today: CrossSection) -> Forecast:
        if not self._job.source:
            raise BadInputError(
                f"model.name is {self._name!r}, but there is no {self._job.location}. A file is relative to the home."
            )
        if (
            self._has_timed_out
        ):  # Or a model that always hangs would cost its timeout for each month that is due.
            raise DecileError(f"The model {self._name} hung, so {today.month} waits for the next run.")
        raise_if_interrupted(self._name)
        if self._worker is None or not self._worker.is_running():
            self._worker = _Worker(self._job)
        worker = self._worker
        try:
            worker.send((window, today))
            build_error = self._wait_for_reply(worker, max(self._timeout_seconds, MIN_BUILD_TIMEOUT_SECONDS))
            if build_error:
                raise BadInputError(f"The model {self._name} can't be built: {build_error}")
            reply = self._wait_for_reply(worker, self._timeout_seconds)
        except BaseException:
            worker.stop()
            raise
        if not isinstance(reply, Forecast):
            raise ModelError(reply)
        return reply

    def _wait_for_reply(self, worker: "_Worker", timeout_seconds: float) -> object:
        """Return the worker's next reply, or the reason that there is none."""
        deadline = time.monotonic() + timeout_seconds
        while True:
            with suppress(Empty):
                return worker.replies.get(timeout=POLL_SECONDS)
            raise_if_interrupted(self._name)
            if not worker.is_running():
                worker.stop()
                return f"its process ended with code {worker.process.returncode}"
            if time.monotonic() > deadline:
                self._has_timed_out = True
                worker.stop()
                return f"it gave no answer in {timeout_seconds:g} s, which is limits.model_seconds"


class _Worker:
    """A process that runs `signals.user.worker`. Threads use its pipes, so that no call blocks on them."""

    def __init__(self, job: ModelJob) -> None:
        scratch_directory = tempfile.mkdtemp(prefix="decile-model-")
        paths = [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100
        code = f"import sys; sys.path[:] = {paths!r}; from {__package__}.worker import serve; serve(sys.argv.pop())"
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("APCA_", "DECILE_"))
        }
        self.process = subprocess.Popen(
            [sys.executable, "-c", code, scratch_directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # A fixed seed makes the order of a set of strings the same in every worker.
            env=environment | {"PYTHONHASHSEED": "0"},
            start_new_session=True,
        )
        self.replies: SimpleQueue[object] = SimpleQueue()
        self._requests: SimpleQueue[object] = SimpleQueue()
        self.stop = weakref.finalize(self, _stop_worker, self.process, self._requests, scratch_directory)
        threading.Thread(target=_write_requests, args=(self.process, self._requests), daemon=True).start()
        threading.Thread(target=_read_replies, args=(self.process, self.replies), daemon=True).start()
        self.send(job)

    def send(self, request: object) -> None:
        self._requests.put(request)

    def is_running(self) -> bool:
        return self.process.poll() is None


def _write_requests(process: subprocess.Popen[bytes], requests: SimpleQueue[object]) -> None:
    assert process.stdin is not None
    with suppress(OSError), process.stdin as stream:
        while (request := requests.get()) is not None:
            pickle.dump(request, stream, pickle.HIGHEST_PROTOCOL)
            stream.flush()


def _read_replies(process: subprocess.Popen[bytes], replies: SimpleQueue[object]) -> None:
    assert process.stdout is not None
    with suppress(OSError, EOFError, pickle.UnpicklingError), process.stdout as stream:
        while True:
            replies.put(pickle.load(stream))


def _stop_worker(
    process: subprocess.Popen[bytes], requests: SimpleQueue[object], scratch_directory: str
) -> None:
    if process.poll() is None:
        end_descendants(process.pid)
    kill_process_group(process.pid)
    process.kill()
    process.wait()
    requests.put(None)
    shutil.rmtree(scratch_directory, ignore_errors=True)
