"""A user's model can't keep state, read the future, outlive its caller, or delay a halt or a flatten."""

import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date

import numpy as np
import psutil
import pytest

from config.errors import BadInputError, ModelError, ModelInterruptedError
from config.months import Month
from decile.analytics.strategies import candidate_file
from decile.experiment.candidates import freeze_candidate
from decile.experiment.freeze import freeze
from signals.user.sandbox import get_landlock_version
from state.journal import Journal
from strategy.forecaster import Forecaster
from tests.homes import make_home, write_small_market
from tests.paper import Paper

MODEL = """
import multiprocessing, os, pathlib, subprocess, sys, tempfile, time

SIGNALS = pathlib.Path({signal_directory!r})

def block(*_):
    (SIGNALS / f"{{os.getpid()}}.pid").touch()
    time.sleep(600)

def negate(value):
    return -value

{on_import}

class Model:
    call_count = 0

    def forecast(self, window, today):
        values = today.z[:, 2]
{on_forecast}
        return values

def make():
    return Model()
"""
BLOCK_ON_REQUEST = 'if (SIGNALS / "block").exists(): block()'
MAY, JUNE = Month.parse("2024-05"), Month.parse("2024-06")
WAIT_TIMEOUT_SECONDS = 60
SETTINGS = {"gate__enabled": False, "regimes__enabled": False}


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    """Its first forecast is for 2024-05."""
    directory = tmp_path_factory.mktemp("isolation") / "market"
    return write_small_market(directory, first=date(2021, 4, 1), last=date(2024, 10, 31))


def write_model(tmp_path, on_forecast="", on_import=""):
    for name in ("home", "signals"):
        (tmp_path / name).mkdir(exist_ok=True)
    text = MODEL.format(
        signal_directory=str(tmp_path / "signals"),
        on_import=on_import,
        on_forecast=textwrap.indent(on_forecast, " " * 8),
    )
    (tmp_path / "home" / "mine.py").write_text(text)


def make_forecaster(tmp_path, market, on_forecast="", on_import="", **settings):
    write_model(tmp_path, on_forecast, on_import)
    home = make_home(tmp_path / "home", market, model__name="mine.py:make", **SETTINGS, **settings)
    return Forecaster(home.load_market(), home.settings)


def get_forecast(forecaster, month):
    return forecaster.fit("mine.py:make", month).forecast


def wait_until(condition):
    deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def list_blocked_pids(tmp_path):
    return [int(path.stem) for path in (tmp_path / "signals").glob("*.pid")]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


POOLS = {
    "left open": "self.pool = multiprocessing.Pool(2); values = self.pool.map(negate, values)",
    "spawned": "multiprocessing.set_start_method('spawn')\n"
    "with multiprocessing.Pool(2) as pool: values = pool.map(negate, values)",
    "executor": "from concurrent.futures import ProcessPoolExecutor\n"
    "self.pool = ProcessPoolExecutor(2); values = list(self.pool.map(negate, values))",
    "joblib": "from joblib import Parallel, delayed\n"
    "values = Parallel(n_jobs=2)(delayed(negate)(value) for value in values)",
}


@pytest.mark.parametrize("pool", POOLS)
def test_a_model_that_uses_a_process_pool_works(market, tmp_path, pool, capfd):
    earlier_processes = set(psutil.Process().children(recursive=True))
    forecaster = make_forecaster(tmp_path, market, POOLS[pool])
    for month in (MAY, JUNE):
        assert get_forecast(forecaster, month) == (-forecaster.panel.section(month).z[:, 2]).tolist()
    wait_until(lambda: len(set(psutil.Process().children(recursive=True)) - earlier_processes) == 1)
    assert "Traceback" not in capfd.readouterr().err


START_BLOCKED_PROCESSES = """
import signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
multiprocessing.Pool(2).map_async(block, [1, 2])
if os.fork() == 0:
    os.setsid()
    os._exit(0) if os.fork() else block()
while len(list(SIGNALS.glob("*.pid"))) < 3:
    time.sleep(0.01)
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It detaches a process by forking twice.")


@linux_only
@pytest.mark.parametrize(("ending", "cause"), [("block()", "no answer in 3 s"), ("os._exit(7)", "code 7")])
def test_a_timeout_or_a_crash_ends_the_whole_process_tree(market, tmp_path, ending, cause):
    forecaster = make_forecaster(tmp_path, market, START_BLOCKED_PROCESSES + ending, limits__model_seconds=3)
    with pytest.raises(ModelError, match=cause):
        get_forecast(forecaster, JUNE)
    assert len(list_blocked_pids(tmp_path)) >= 3
    wait_until(lambda: not any(map(is_alive, list_blocked_pids(tmp_path))))


@linux_only
@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGTERM"])
def test_the_process_tree_ends_with_its_parent(market, tmp_path, signal_name, monkeypatch):
    make_forecaster(tmp_path, market, START_BLOCKED_PROCESSES + "block()")
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    with subprocess.Popen([sys.executable, "-m", "decile", "freeze", "--home", tmp_path / "home"]) as parent:
        try:
            wait_until(lambda: len(list_blocked_pids(tmp_path)) == 4)
            pids = [process.pid for process in psutil.Process(parent.pid).children(recursive=True)]
        finally:
            parent.send_signal(getattr(signal, signal_name))
    wait_until(lambda: not any(map(is_alive, pids)))
    assert list((tmp_path / "scratch").iterdir()) == []


def test_a_forecast_does_not_depend_on_the_months_before_it_in_the_process(market, tmp_path):
    on_forecast = """
import numpy
self.call_count += 1
calls.append(today.month)
numpy.call_count = getattr(numpy, "call_count", 0) + 1
with pathlib.Path(tempfile.gettempdir(), "state").open("a") as file:
    file.write("x")
    counts = [self.call_count, len(calls), numpy.call_count, file.tell()]
values = values * numpy.prod(counts) + random.random() + hash("text") % 7
"""
    first, second = (
        make_forecaster(tmp_path, market, on_forecast, "import random; random.seed(0); calls = []")
        for _ in range(2)
    )
    get_forecast(first, MAY)
    assert get_forecast(first, JUNE) == get_forecast(second, JUNE)


def test_a_platform_without_fork_gives_the_same_forecast(market, tmp_path, monkeypatch):
    start_process = subprocess.Popen

    def start_without_fork(command, **options):
        command[2] = command[2].replace("; serve(", "; serve.__globals__['CAN_FORK'] = False; serve(")
        assert "CAN_FORK" in command[2]
        return start_process(command, **options)

    forecaster = make_forecaster(tmp_path, market, "self.call_count += 1; values = values * self.call_count")
    expected = {month: forecaster.panel.section(month).z[:, 2].tolist() for month in (MAY, JUNE)}
    import signals.user.process  # noqa: F401

    monkeypatch.setattr(subprocess, "Popen", start_without_fork)
    assert {month: get_forecast(forecaster, month) for month in expected} == expected


def test_a_model_cannot_read_the_market_or_the_record(market, tmp_path):
    home_directory = tmp_path / "home"
    for name in ("backups/ledger-1.db", "strategies/candidate-a.db", "ledger.db", ".env", "weights.txt"):
        (home_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (home_directory / name).write_text("#")
    (home_directory / "link").symlink_to(market)
    names = ["backups/ledger-1.db", "strategies/candidate-a.db", "ledger.db", ".env", "cache/market/index"]
    denied_paths = [str(home_directory / name) for name in [*names, "link/prices.parquet"]]
    readers = ["lambda path: open(path, 'rb')"]
    if get_landlock_version():
        readers += ["pyarrow.OSFile", "lambda path: subprocess.check_output(['cat', path], stderr=-3)"]
    on_forecast = f"""
import pyarrow, decile
readable_paths = []
for read in [{", ".join(readers)}]:
    for path in {[*denied_paths, str(market / "prices.parquet"), str(home_directory / "weights.txt")]!r}:
        try:
            read(path)
            readable_paths.append(os.path.basename(path))
        except (PermissionError, subprocess.CalledProcessError):
            pass
return decile.Forecast(values, {{"readable_paths": readable_paths}})
"""
    summary = make_forecaster(tmp_path, market, on_forecast).fit("mine.py:make", JUNE).summary
    assert summary == {"readable_paths": ["weights.txt"] * len(readers)}


def test_reading_the_market_on_import_is_refused_with_its_cause(market, tmp_path):
    forecaster = make_forecaster(tmp_path, market, on_import=f"open({str(market / 'prices.parquet')!r})")
    with pytest.raises(BadInputError, match=r"may not open this file.*prices\.parquet"):
        get_forecast(forecaster, JUNE)


def test_a_home_that_is_its_own_market_directory_keeps_its_other_files_readable(market, tmp_path):
    home_directory = tmp_path / "home"
    home_directory.mkdir()
    for path in market.iterdir():
        (home_directory / path.name).symlink_to(path)
    (home_directory / "scale.txt").write_text("2")
    on_forecast = f"""
values = values * int(open({str(home_directory / "scale.txt")!r}).read())
if str(today.month) == "2024-06":
    open({str(market / "prices.parquet")!r})
"""
    forecaster = make_forecaster(tmp_path, ".", on_forecast)
    assert np.array_equal(get_forecast(forecaster, MAY), 2 * forecaster.panel.section(MAY).z[:, 2])
    with pytest.raises(ModelError, match="PermissionError"):
        get_forecast(forecaster, JUNE)


@contextmanager
def run_until_blocked(tmp_path, function):
    """Call `function` in a thread, and yield its future once the model blocks."""
    (tmp_path / "signals" / "block").touch()
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(function)
        try:
            wait_until(lambda: list_blocked_pids(tmp_path) or future.done())
            assert not future.done(), future.result()
            yield future
        finally:
            for pid in filter(is_alive, list_blocked_pids(tmp_path)):
                psutil.Process(pid).kill()
            (tmp_path / "signals" / "block").unlink()


def make_invested_paper(tmp_path, market, **settings):
    paper = Paper.make(tmp_path / "home", market, **SETTINGS, **settings)
    paper.run_through(date(2024, 9, 3))
    assert len(paper.book) == 20
    return paper


@pytest.mark.parametrize("stage", ["on_forecast", "on_import"])
def test_a_flatten_interrupts_the_daemons_model_and_the_month_is_not_lost(market, tmp_path, stage):
    write_model(tmp_path, **{stage: BLOCK_ON_REQUEST})
    paper = make_invested_paper(tmp_path, market, model__name="mine.py:make")
    with run_until_blocked(tmp_path, paper.at(date(2024, 10, 1)).daemon.tick) as tick:
        started_at = time.monotonic()
        assert paper.flatten()[-1] == "Every position is closed."
        assert time.monotonic() - started_at < 30
        assert tick.result(WAIT_TIMEOUT_SECONDS) == []
        assert not any(map(is_alive, list_blocked_pids(tmp_path)))
    paper.resume()
    paper.tick(date(2024, 10, 2))
    assert len(paper.book) == 20
    assert not paper.inbox.about("has no targets")


def test_a_halt_interrupts_a_freeze_and_a_queued_flatten_keeps_user_code_from_starting(market, tmp_path):
    write_model(tmp_path, BLOCK_ON_REQUEST)
    paper = make_invested_paper(tmp_path, market).at(date(2024, 9, 3), 20)
    paper.change_settings(model__name="mine.py:make")
    with run_until_blocked(tmp_path, lambda: freeze(paper.home, new=True, reason="A test.")) as future:
        paper.halt()
        assert isinstance(future.exception(WAIT_TIMEOUT_SECONDS), ModelInterruptedError)
    paper.flatten()
    assert len(paper.book) == 20, "the market is closed"
    with pytest.raises(ModelInterruptedError, match="a flatten is unfinished"):
        freeze(paper.home, new=True, reason="A test.")
    assert len(paper.home.journal().state.experiments) == 1


@pytest.mark.parametrize("event", ["halt", "stop", "window"])
def test_a_candidates_model_gives_way_to_the_paper_account(market, tmp_path, event):
    write_model(tmp_path, BLOCK_ON_REQUEST)
    paper = make_invested_paper(tmp_path, market)
    freeze_candidate(paper.home, "slow", paper.home.settings_with({"model.name": "mine.py:make"}), "")
    with run_until_blocked(tmp_path, paper.at(date(2024, 9, 4), 10).daemon.tick) as tick:
        if event == "halt":
            paper.halt()
        elif event == "stop":
            paper.stopping = True
        else:
            paper.at(date(2024, 9, 4), 15, 5)
        assert tick.result(WAIT_TIMEOUT_SECONDS) == []
    paper.stopping = False
    paper.tick(date(2024, 9, 4), 17)
    candidate = Journal(candidate_file(paper.home, "slow"), paper.clock)
    assert candidate.state.replay.mark.day == date(2024, 9, 4)
