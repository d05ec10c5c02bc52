"""The three sources on one loopback address, and a home that points at nothing else."""

from flask import Flask

from tests.cli import done
from tests.standins.data_api import assets_api, data_api
from tests.standins.french import french_library
from tests.standins.sec import sec_api
from tests.standins.world import KEY_ID, SECRET_KEY


def sources_app(world, padding=None):
    app = Flask(__name__)
    for blueprint in (assets_api(world), data_api(world), sec_api(world, padding), french_library(world)):
        app.register_blueprint(blueprint)
    app.get("/vix.csv")(lambda: world.vix)
    app.get("/old/vix.csv", endpoint="old_vix")(lambda: ("", 307, {"Location": "/vix.csv"}))
    return app


def init_home(path, url, *assignments):
    """Unpaced, unless `assignments` say otherwise. APCA_ variables in the environment would outrank its .env."""
    settings = [
        "broker.kind=simulated",
        "sync.email=tests@example.com",
        f"sync.sec_url={url}",
        f"sync.sec_data_url={url}",
        f"sync.french_url={url}/ftp",
        f"sync.vix_url={url}/vix.csv",
        "sync.alpaca_per_minute=6000000",
        "sync.sec_per_second=100000",
        "sync.backoff_seconds=0",
        *assignments,
    ]
    done("init", "--home", path, *(f"--set={setting}" for setting in settings))
    secrets = {"API_KEY_ID": KEY_ID, "API_SECRET_KEY": SECRET_KEY, "API_BASE_URL": url, "API_DATA_URL": url}
    (path / ".env").write_text("".join(f"APCA_{key}={value}\n" for key, value in secrets.items()))
