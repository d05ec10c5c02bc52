"""The worker, which runs a user's model in a new child process for each month.

The worker itself runs no user code, so nothing in memory passes from one month to the next, and it can always
clean up when its parent dies. It reads pickles from stdin: a `ModelJob`, and then a window and a cross-section for
each month. It answers each month twice on stdout: None once the model is built, and then the `Forecast`. A failure
is answered as text, and is the month's last answer.
"""

import importlib
import multiprocessing
import os
import pickle
import shutil
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from config.errors import ModelError
from signals.model import CrossSection, Window
from signals.threads import one_thread
from signals.user.adapter import Adapted
from signals.user.imports import NUMERICAL_LIBRARIES, list_imports
from signals.user.job import ModelJob
from signals.user.process_tree import become_subreaper, end_descendants, kill_process_group, reap_children
from signals.user.sandbox import deny_access
from signals.user.source import INSTALLED, list_changed_modules

CAN_FORK = sys.platform == "linux"
"""On macOS, system libraries are not safe to use after a fork."""
POLL_SECONDS = 0.05
EXIT_TIMEOUT_SECONDS = 1


def serve(scratch_directory: str) -> None:
    """Answer requests until stdin closes. Each month gets a new directory under `scratch_directory`."""
    request_stream, reply_stream = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What the user prints must not reach the replies.
    become_subreaper()
    requests: SimpleQueue[Any] = SimpleQueue()
    reader = threading.Thread(target=_read_requests, args=(request_stream, requests, scratch_directory))
    reader.start()
    try:
        job = requests.get()
        if CAN_FORK:
            _preload_libraries(job)
        while True:
            window, today = requests.get()
            with tempfile.TemporaryDirectory(dir=scratch_directory, ignore_cleanup_errors=True) as directory:
                for reply in _run_month(job, window, today, Path(directory)):
                    reply_stream.write(reply)
    except BrokenPipeError:
        reader.join()
    except BaseException:
        traceback.print_exc()
        os._exit(1)  # A normal exit would wait for `reader`.


def _read_requests(stream: BinaryIO, requests: SimpleQueue[Any], scratch_directory: str) -> None:
    """Queue requests until the parent closes `stream`, as it does by dying, and then end the whole process tree."""
    try:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                requests.put(pickle.load(stream))
    finally:
        end_descendants(os.getpid())
        shutil.rmtree(scratch_directory, ignore_errors=True)
        kill_process_group(os.getpid())
        os._exit(0)


def _preload_libraries(job: ModelJob) -> None:
    """Import once the large libraries that each month's child would otherwise import again."""
    local_names = {Path(name).parts[0].removesuffix(".py") for name in job.source}
    libraries = NUMERICAL_LIBRARIES - local_names
    names = [name for text in job.source.values() for name in list_imports(text)]
    if any("def predict" in text for text in job.source.values()):
        names.append("sklearn.base")  # `Adapted` clones a regressor with it.
    for name in names:
        if name.partition(".")[0] in libraries:
            with suppress(Exception):  # If it matters, the model's own import reports it.
                importlib.import_module(name)


def _run_month(job: ModelJob, window: Window, today: CrossSection, directory: Path) -> Iterator[bytes]:
    """Yield the pickled replies of a new child process, and then end all that it has started."""
    context: Any = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_forecast_in_child, args=(job, window, today, directory, sender))
    with receiver, sender:
        child.start()
        yield (build_reply := _receive_reply(receiver, child))
        if build_reply == pickle.dumps(None):
            yield _receive_reply(receiver, child)
    child.join(EXIT_TIMEOUT_SECONDS)
    end_descendants(os.getpid())
    child.join(EXIT_TIMEOUT_SECONDS)
    if CAN_FORK:
        reap_children()


def _receive_reply(receiver: Connection, child: BaseProcess) -> bytes:
    """A pool's processes inherit the pipe and keep it open, so the child's death is found by polling."""
    while not receiver.poll(POLL_SECONDS):
        if child.exitcode is not None and not receiver.poll():
            return pickle.dumps(f"its process ended with code {child.exitcode}")
    return receiver.recv_bytes()


def _forecast_in_child(
    job: ModelJob, window: Window, today: CrossSection, directory: Path, sender: Connection
) -> None:
    multiprocessing.set_start_method(None, force=True)  # The model may choose its own.
    tempfile.tempdir = os.environ["TMPDIR"] = os.environ["JOBLIB_TEMP_FOLDER"] = str(directory)
    deny_access(job.protected_paths)

    def send(reply: object) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        sender.send_bytes(pickle.dumps(reply))

    try:
        model = _build_model(job, directory / "source")
    except (Exception, SystemExit) as error:
        send("".join(traceback.format_exception_only(error)).strip())
    else:
        send(None)
        try:
            with one_thread():
                send(model.forecast(window, today))
        except ModelError as error:
            send(str(error))
    for (
        process
    ) in multiprocessing.active_children():  # Otherwise the exit waits for a pool that was left open.
        process.terminate()


def _build_model(job: ModelJob, source_directory: Path) -> Adapted:
    """Run the recorded text: files as copies in `source_directory`, and installed modules if they are unchanged."""
    if changed_modules := list_changed_modules(job.source):
        raise ImportError(f"{', '.join(changed_modules)} is no longer installed as it was recorded")
    for name, text in job.source.items():
        if not name.startswith(INSTALLED):
            (source_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (source_directory / name).write_text(text, encoding="utf-8")
    sys.path.insert(0, str(source_directory))
    importlib.invalidate_caches()
    module = importlib.import_module(
        Path(job.location).stem if job.location.endswith(".py") else job.location
    )
    return Adapted(getattr(module, job.function_name)(**job.options))
