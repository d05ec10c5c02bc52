"""Use the installed wheel in the current directory, so that each dependency named as an argument does real work."""

import json
import os
import queue
import re
import socket
import subprocess
import sys
import threading
import urllib.request
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
DECILE = Path(sys.executable).with_name("decile")
TIMEOUT_SECONDS = 300
DECOYS = ("config", "execution", "market", "signals", "state", "strategy")
SMALL_SETTINGS = ("universe.size=100", "signals.window_months=24", "regimes.enabled=false", "model.name=ols")
IMPORT_ALL = """
import importlib, pathlib, decile
root = pathlib.Path(decile.__file__).parent
for path in root.rglob("*.py"):
    parts = path.relative_to(root.parent).with_suffix("").parts
    if not {"__main__", "deep"} & set(parts):  # The first runs on import, and the second needs its extra.
        importlib.import_module(".".join(parts).removesuffix(".__init__"))
"""
SPREADSHEET = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"><office:body><office:spreadsheet>
<table:table table:name="Prices">{rows}</table:table></office:spreadsheet></office:body></office:document-content>"""


def run_process(*command: str | Path, exit_code: int = 0) -> str:
    """Returns its output and its errors, in which no library may warn."""
    process = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", timeout=TIMEOUT_SECONDS
    )
    assert process.returncode == exit_code, f"{command} exited with {process.returncode}:\n{process.stdout}"
    assert not re.search("(User|Future|Deprecation)Warning", process.stdout), (
        f"{command} warns:\n{process.stdout}"
    )
    return process.stdout


def run_python(program: str) -> str:
    return run_process(sys.executable, "-c", program)


def create_small_home(name: str, *settings: str) -> None:
    if not Path("small-market").exists():
        run_python("import decile; decile.synthetic_market('small-market', names=150, start='2021-03-01')")
    options = [word for setting in (*SMALL_SETTINGS, *settings) for word in ("--set", setting)]
    run_process(DECILE, "init", "--home", name, "--market", "small-market", *options)


@contextmanager
def start_decile(*arguments: str) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen([DECILE, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def receive_alerts() -> Iterator[tuple[int, queue.Queue[dict[str, str]]]]:
    """A loopback server's port, and the JSON bodies that are posted to it."""
    alerts: queue.Queue[dict[str, str]] = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            alerts.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port, alerts
        finally:
            server.shutdown()


def check_python_api() -> None:
    run_python(IMPORT_ALL)
    page = (CHECKOUT / "docs" / "python.md").read_text(encoding="utf-8")
    run_python("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))


def check_demo() -> None:
    assert "neutral" in run_process(sys.executable, "-m", "decile", "demo", "--home", "demo")
    assert "--reason" in run_process(DECILE, "halt", "--help")
    run_process(DECILE, "init", "--home", "review", "--preset", "review", "--market", "demo/market")
    run_process(DECILE, "backup", "--to", "demo.zip", "--home", "demo")
    run_process(DECILE, "restore", "demo.zip", "--home", "restored")
    run_process(DECILE, "export", "fills", "--to", "fills.parquet", "--home", "restored")


def check_page() -> None:
    with start_decile("serve", "--home", "demo", "--port", "0") as server:
        address = re.search(r"http://\S+", server.stdout.readline())[0]
        with urllib.request.urlopen(address, timeout=TIMEOUT_SECONDS) as response:
            assert b"synthetic" in response.read().lower(), "The served page is not the demo's."


def check_calendar() -> None:
    """The exchange closed on 2025-01-09 for a day of mourning, and New York changed its clocks on 2025-03-09."""
    run_python(
        "from datetime import date, datetime\n"
        "from decile._core.config.clock import NEW_YORK\n"
        "from decile._core.market.calendar import trading_days\n"
        "assert [day.day for day in trading_days(date(2025, 1, 8), date(2025, 1, 10))] == [8, 10]\n"
        "assert datetime(2025, 3, 10, tzinfo=NEW_YORK).tzname() == 'EDT'"
    )


def check_user_model() -> None:
    create_small_home("user-model", "signals.characteristics=size,reversal")
    Path("user-model/mine.py").write_text(
        "from sklearn.linear_model import Ridge as make\n", encoding="utf-8"
    )
    run_process(DECILE, "freeze", "--home", "user-model")
    run_process(
        DECILE, "freeze", "--candidate", "mine", "--set", "model.name=mine.py:make", "--home", "user-model"
    )
    run_process(DECILE, "promote", "mine", "--reason", "A test.", "--home", "user-model")
    assert "mine.py:make" in Path("user-model/decile.toml").read_text(encoding="utf-8")
    run_python(
        "import decile; from sklearn.linear_model import Ridge\n"
        "settings = {'universe.size': 100, 'signals.window_months': 24, 'regimes.enabled': False}\n"
        "decile.backtest('small-market', settings, model=Ridge())"
    )


def check_import() -> None:
    """A Windows-1252 file with European dates and numbers, and a workbook."""
    headings = ["ticker", "date", "close", "volume", "closeadj", "closeunadj"]
    european_row = "CAFÉ;28.06.2024;1.234,5;100;1.234,5;1.234,5"
    Path("prices.csv").write_text(f"{';'.join(headings)}\n{european_row}\n", encoding="cp1252")
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in (headings, ["CAFÉ", "1 Jul 2024", 1240, 100, 1240, 1240])
    )
    with zipfile.ZipFile("prices.ods", "w") as workbook:
        workbook.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        workbook.writestr("META-INF/manifest.xml", "<manifest/>")
        workbook.writestr("content.xml", SPREADSHEET.format(rows=rows))
    run_process(DECILE, "import", "prices.csv", "prices.ods", "--to", "imported")
    run_python(
        "import pandas as pd; prices = pd.read_parquet('imported/prices.parquet')\n"
        "rows = prices[['id', 'date', 'close']].astype(str).to_numpy().tolist()\n"
        "assert rows == [['CAFÉ', '2024-06-28', '1234.5'], ['CAFÉ', '2024-07-01', '1240.0']], rows"
    )


def check_table_reading() -> None:
    """Arrow 18 crashes on a CSV row that spans several blocks, and 19.0.0 can't read later versions' Parquet."""
    run_process(DECILE, "restore", CHECKOUT / "tests/state/stored/archive-1.zip", "--home", "stored")
    run_python("import decile; decile.load_panel('stored/market')")
    header, row = "ticker,date,close,volume,closeadj,closeunadj\n", "AAA,2024-07-01,80,1000,80,80\n"
    Path("unclosed.csv").write_text(f'{header}{row * 400_000}"{row * 400_000}', encoding="utf-8")
    assert "never closed" in run_process(DECILE, "import", "unclosed.csv", "--to", "unclosed", exit_code=2)


def check_alerts() -> None:
    """The daemon delivers a halt to the address in `.env`."""
    create_small_home("alerts")
    run_process(DECILE, "freeze", "--home", "alerts")
    run_process(DECILE, "halt", "--reason", "A smoke test.", "--home", "alerts")
    with receive_alerts() as (port, alerts):
        Path("alerts/.env").write_text(f"DECILE_ALERT_URLS=json://127.0.0.1:{port}\n", encoding="utf-8")
        with start_decile("run", "--home", "alerts"):
            while "A smoke test." not in alerts.get(timeout=TIMEOUT_SECONDS)["message"]:
                pass


def check_broker_client() -> None:
    """A refused connection is reported as such."""
    create_small_home("broker", "broker.kind=alpaca")
    with socket.socket() as unconnected_socket:
        unconnected_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unconnected_socket.getsockname()[1]}"
        variables = f"APCA_API_BASE_URL={url}\nAPCA_API_DATA_URL={url}\n"
        Path("broker/.env").write_text(f"{variables}APCA_API_KEY_ID=key-id\nAPCA_API_SECRET_KEY=secret-key\n")
        output = run_process(DECILE, "check", "--home", "broker", exit_code=1)
    assert "Alpaca can't be reached" in output, output


def check_deep_model() -> None:
    create_small_home("deep-model", "model.name=autoencoder")
    run_process(DECILE, "plan", "--month", "2024-06", "--home", "deep-model")


DEPENDENCIES_BY_CHECK = {
    check_python_api: "numpy pandas scipy",
    check_demo: "clarabel filelock msgspec pydantic rich threadpoolctl typer xxhash",
    check_page: "flask jinja2 markupsafe waitress werkzeug",
    check_calendar: "holidays tzdata",
    check_user_model: "joblib psutil scikit-learn tomlkit",
    check_import: "babel beautifulsoup4 python-calamine python-dateutil",
    check_table_reading: "pyarrow",
    check_alerts: "apprise apscheduler python-dotenv",
    check_broker_client: "requests urllib3",
    check_deep_model: "jax optax",
}


def main(dependencies: set[str]) -> None:
    if unexercised := dependencies.difference(*map(str.split, DEPENDENCIES_BY_CHECK.values())):
        sys.exit(f"No check exercises {sorted(unexercised)}.")
    for name in [name for name in os.environ if name.startswith(("APCA_", "DECILE_", "PYTHONPATH"))]:
        del os.environ[name]
    # With an empty PYTHONTZPATH, time zones come from the package tzdata.
    os.environ.update(no_proxy="127.0.0.1", PYTHONTZPATH="", PYTHONUTF8="1")
    for name in DECOYS:
        Path(f"{name}.py").write_text(f"raise SystemExit('A user\\'s own {name}.py was imported.')\n")
    for check, names in DEPENDENCIES_BY_CHECK.items():
        if dependencies.intersection(names.split()):
            print(check.__name__, flush=True)
            check()


if __name__ == "__main__":
    main(set(sys.argv[1:]))
