"""What released versions stored must go on opening. Add a fixture for each new format, and never regenerate one.

All are synthetic, and the expected values were read with the release that wrote them.

| Fixture | Release | Contents |
|---|---|---|
| home-0001 | 0.1.0 | Two experiments, paper months against the mock broker, halts and a flatten |
| paper-method-1 | 0.1.0 | A paper home, which test_upgrade.py trades on |
| synced-market-1 | 0.1.0 | A synced market directory, which test_listings.py syncs again |
| paper-method-2 | 0.2.0 | A paper home with a restricted list, the user model `mine` and the retired candidate `size` |
| archive-1 | 0.2.0 | The `decile backup` archive of paper-method-2, with its market directory |
| imported-market-1 | 0.2.0 | A market directory imported from files in Sharadar's layout |
"""

from datetime import date

import numpy as np
import pytest

from config.spec import METHOD_VERSION
from decile.home import Home
from market.folder import load_market
from state import events as ev
from state.journal import Journal
from tests.cli import done
from tests.paper import Paper
from tests.stored import FIXTURES, extract_fixture, extract_method_2_home

HEADS = {
    "home-0001": (2628, "9b150eaa6456b1cb097a6f883252e8c17a899375b8907c992e105188d41b257e"),
    "paper-method-1": (252, "8b647679f4c6338e292e220c2c8246450743210790ef5d1634da272b19f48018"),
    "paper-method-2": (224, "00c4169ea097dfcec13c6121c63396e15a4d55f0113e136ded5c8259e12ccb80"),
}
CANDIDATE_HEADS = {
    "mine": (240, "23f11ef5f1b2fc9297c24b07eb131b5eb6322b3ef02025cce9fc63810818401f"),
    "size": (171, "789374289647807e3e03bb63651c5f3f1dd117bfdbdd716fe6f25790cec91f0f"),
}


def open_candidate(home, name):
    return Journal(home.strategies / f"candidate-{name}.db", home.clock)


def find_head(home_directory, head_hash):
    return done("verify", "--head", head_hash, "--json", "--home", home_directory).json["head_found_at"]


@pytest.fixture(params=["extracted", "restored"])
def method_2_home(request, tmp_path):
    """The same home, from its own files and from its archive."""
    home = Home(tmp_path / "home")
    if request.param == "restored":
        done("restore", FIXTURES / "archive-1.zip", "--home", home.path)
    else:
        extract_method_2_home(home.path)
    return home


@pytest.mark.parametrize("name", HEADS)
def test_a_stored_home_verifies_with_the_same_head(name, tmp_path):
    verified = done("verify", "--json", "--home", extract_fixture(name, tmp_path)).json
    assert (verified["entries"], verified["head"]) == HEADS[name]


@pytest.mark.parametrize(
    ("name", "method_version"), [("home-0001", 1), ("paper-method-1", 1), ("paper-method-2", 2)]
)
def test_a_stored_ledger_restores_upgrades_and_is_appended_to(name, method_version, tmp_path):
    ledger_copy = (extract_fixture(name, tmp_path) / "ledger.db").rename(tmp_path / "copy.db")
    done("restore", ledger_copy, "--home", tmp_path)
    upgraded = done("upgrade", "--json", "--home", tmp_path).json
    assert (upgraded["from_version"], upgraded["to_version"]) == (method_version, METHOD_VERSION)
    entry_count, head_hash = HEADS[name]
    assert find_head(tmp_path, head_hash) == entry_count
    assert Home(tmp_path).journal().state.method_version == METHOD_VERSION


def test_a_home_in_the_first_format_opens_whole(tmp_path):
    extract_fixture("home-0001", tmp_path)
    assert done("verify", "--json", "--home", tmp_path).json["accounts"] == 5
    status = done("status", "--json", "--home", tmp_path).json
    assert (status["experiment"], status["source"], status["positions"]) == (2, "paper", 20)
    assert status["equity"] == pytest.approx(1_024_646.63, abs=0.01)
    assert status["broker"] == "alpaca", "its settings must still be read"
    done("report", "--experiment", 1, "--home", tmp_path)


def test_a_method_2_home_opens_whole(method_2_home):
    home, (entry_count, head_hash) = method_2_home, HEADS["paper-method-2"]
    assert find_head(home.path, head_hash) == entry_count
    assert {name: open_candidate(home, name).head for name in CANDIDATE_HEADS} == CANDIDATE_HEADS
    status = done("status", "--json", "--home", home.path).json
    assert (status["experiment"], status["source"], status["positions"]) == (1, "paper", 10)
    assert status["equity"] == pytest.approx(988_513.59, abs=0.01)
    state = home.journal().state
    assert state.tracked_candidates == ["mine"]
    assert state.retired["size"].reason == "No signal."
    assert [(row.symbol, row.side) for row in state.restricted] == [("ZZAAC", "both")]
    assert state.candidates["mine"].spec["model.source"]["shared.py"] == "ALPHA = 1.0\n"
    done("report", "--home", home.path)


def test_a_method_2_home_trades_and_tracks_after_the_upgrade(method_2_home):
    home = method_2_home
    (home.path / ".env").write_text("DECILE_ALERT_URLS=json://127.0.0.1:9/unused\n")
    done("upgrade", "--home", home.path)
    paper = Paper(home.path, date(2024, 9, 30)).with_its_account()
    paper.exchange.charge_fees = False
    if paper.trips:
        paper.resume()
    paper.run_through(date(2024, 10, 2))
    assert paper.account.cycle.finished.plan == "2024-10"
    assert paper.book == paper.exchange.positions
    candidate = open_candidate(home, "mine").state
    versions = [refit.method_version for refit in candidate.refits[ev.shadow_stream(1)].values()]
    assert versions[-2:] == [2, METHOD_VERSION]
    assert candidate.replay.mark.day == date(2024, 10, 2)
    assert open_candidate(home, "size").head == CANDIDATE_HEADS["size"]
    assert find_head(home.path, HEADS["paper-method-2"][1]) == 224


def test_an_imported_directory_opens_and_keeps_its_ids_in_a_later_import(tmp_path):
    market_directory = extract_fixture("imported-market-1", tmp_path) / "market"
    expected_ids = tuple(str(permaticker) for permaticker in range(10_000, 10_008))
    stored = load_market(market_directory)
    assert stored.securities.ids == expected_ids
    assert stored.prices.close.shape == (124, 8)
    assert np.nansum(stored.prices.close) == pytest.approx(88_681.75)
    download = tmp_path / "sep.csv"
    download.write_text("ticker,date,close,volume,closeadj,closeunadj\nT10007,2024-07-01,80,1000,51.7,80\n")
    done("import", download, "--to", market_directory)
    extended = load_market(market_directory)
    assert extended.securities.ids == expected_ids
    np.testing.assert_array_equal(extended.prices.close[:-1], stored.prices.close)
    assert extended.prices.close[-1, 7] == 80
