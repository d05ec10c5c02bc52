"""The image's and the compose file's own commands, run as processes. No container is started."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import requests
import yaml

from tests.cli import done
from tests.homes import make_home, write_small_market

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "Dockerfile").read_text("utf-8")
COMPOSE = yaml.safe_load((ROOT / "compose.yaml").read_text("utf-8"))


def test_both_services_share_one_volume_as_no_root_and_publish_on_loopback_alone():
    services, (home,) = COMPOSE["services"].values(), re.findall(r"DECILE_HOME=(\S+)", DOCKERFILE)
    assert [each["volumes"] for each in services] == [[f"{name}:{home}"] for name in COMPOSE["volumes"]] * 2
    assert [port.split(":")[0] for each in services for port in each.get("ports", [])] == ["127.0.0.1"]
    assert re.findall(r"^USER (\S+)", DOCKERFILE, re.M) == re.findall(r"--uid (\d+)", DOCKERFILE) != ["0"]


def test_the_daemon_the_page_and_their_health_checks_work(tmp_path):
    market = write_small_market(tmp_path / "market", last=datetime.now(UTC).date() - timedelta(days=1))
    make_home(tmp_path, market, gate__enabled=False, model__name="ols", broker__tick_seconds=0.5)
    done("freeze", "--home", tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])

    def start(*words):
        words = [str(word).replace("8642", port).replace("0.0.0.0", "127.0.0.1") for word in words]
        command = [sys.executable, *(words[1:] if words[0] == "python" else ["-m", *words])]
        return subprocess.Popen(
            command, env=os.environ | {"DECILE_HOME": str(tmp_path)}, stdout=subprocess.PIPE, text=True
        )

    entry, health = (
        json.loads(re.search(rf"^{name}.*?(\[.*\])", DOCKERFILE, re.M)[1])
        for name in ("ENTRYPOINT", "HEALTHCHECK")
    )
    page_health = COMPOSE["services"]["page"]["healthcheck"]["test"][1:]
    assert start(*health).wait() == start(*page_health).wait() == 1
    daemon, page = (start(*entry, *COMPOSE["services"][name]["command"]) for name in ("daemon", "page"))
    try:
        assert requests.get(re.search(r"http://\S+", page.stdout.readline())[0], timeout=60).ok
        assert start(*page_health).wait() == 0
        deadline = time.monotonic() + 60
        while start(*health).wait():
            assert time.monotonic() < deadline, done("status", "--home", tmp_path).out
        daemon.send_signal(signal.SIGTERM)
        assert daemon.wait(60) == 0
    finally:
        daemon.kill()
        page.kill()
