"""Strategies side by side: common periods, loss limits, and candidates with no figures. All data is synthetic."""

import re
from datetime import date

import pandas as pd
import pytest
import statsmodels.api as sm
from msgspec.structs import replace

import decile as api
from config.months import Month
from decile.analytics.records import find_record
from decile.analytics.side_by_side import side_by_side
from decile.analytics.strategies import candidate_file, twin_file
from decile.experiment import track as tracking
from decile.experiment.candidates import freeze_candidate, retire
from decile.experiment.freeze import freeze
from decile.home import Home
from decile.live.summary import _describe_strategy
from decile.report.keeping import KeepingHome
from tests.cli import decile, done
from tests.decile.report.homes import copy_of
from tests.decile.report.test_page import Tables, assert_shows
from tests.documents import page_of, plain, report_json
from tests.homes import make_home
from tests.standins.clocks import FakeClock
from tests.standins.exchange_tape import new_york

RETIRED_ON = "2025-03-14"
LAST_DAY = "2025-12-31"
DRAWDOWN_LIMIT = 0.2


def freeze_on(path, day, name, changes):
    home = Home(path, FakeClock(new_york(day, 12)))
    freeze_candidate(home, name, home.settings_with(changes), "")


@pytest.fixture(scope="module")
def shared_home(small_market, tmp_path_factory):
    """`costly` loses its twin's equity to slippage, `early` is retired in mid-month, and `late` is never tracked."""
    path = make_home(tmp_path_factory.mktemp("candidates"), small_market, model__name="ols").path
    freeze(Home(path, FakeClock(new_york(date(2024, 10, 15), 12))), new=False, reason="")
    freeze_on(path, date(2025, 1, 10), "costly", {"costs.slippage_bps": 300})
    freeze_on(path, date(2025, 3, 3), "early", {"targets.quantiles": 5})
    tracking.track(Home(path), date.fromisoformat(RETIRED_ON))
    retire(Home(path, FakeClock(new_york(date.fromisoformat(RETIRED_ON), 17))), "early", "tester", "Enough.")
    tracking.track(Home(path), None)
    freeze_on(path, date(2026, 1, 5), "late", {"targets.quantiles": 4})
    return Home(path)


@pytest.fixture(scope="module")
def document(shared_home):
    return report_json(shared_home)


@pytest.fixture
def home(shared_home, tmp_path):
    return copy_of(shared_home, tmp_path / "home")


def read_equity(home, name, *, ungated=False):
    return api.open_home(home.path, candidate=None if name == "traded" else name, ungated=ungated).equity


def compute_returns(equity):
    return equity["equity"] / equity["equity"].shift(fill_value=1e6) - 1


def read_rows(home, table_id):
    return {row[0]: row[1:] for row in Tables(page_of(home)).tables[table_id]}


def test_each_candidate_is_compared_over_the_days_that_it_shares_with_the_traded_strategy(document):
    periods = [
        (period["forward"], period["from"], period["to"], list(period["strategies"]))
        for period in document["common_periods"]
    ]
    assert periods == [
        (False, "2024-07-01", LAST_DAY, ["traded", "costly"]),
        (False, "2024-07-01", RETIRED_ON, ["traded", "early"]),
        (True, "2024-11-01", LAST_DAY, ["traded"]),
        (True, "2025-02-03", LAST_DAY, ["traded", "costly"]),
    ]


@pytest.mark.parametrize("side", ["account", "ungated"])
def test_account_figures_match_pandas_on_the_days_of_their_period(shared_home, document, side):
    for period in document["common_periods"]:
        monthly = {}
        for name, figures in period["strategies"].items():
            equity = read_equity(shared_home, name, ungated=side == "ungated")
            daily = compute_returns(equity)[period["from"] : period["to"]]
            growth = (1 + daily).cumprod()
            assert figures[side]["total_return"] == pytest.approx(growth.iloc[-1] - 1)
            assert figures[side]["volatility"] == pytest.approx(daily.std() * 252**0.5)
            assert figures[side]["max_drawdown"] == pytest.approx(
                (growth / growth.cummax().clip(1)).min() - 1
            )
            whole_months = daily[:"2025-02"] if period["to"] == RETIRED_ON else daily
            monthly[name] = (1 + whole_months).resample("MS").prod()
            if name != "traded":
                gaps = monthly[name] - monthly["traded"]
                assert figures[side]["difference"]["months"] == len(gaps)
                assert figures[side]["difference"]["mean"] == pytest.approx(gaps.mean())


def test_the_alpha_after_costs_uses_only_the_months_of_its_heading(shared_home, document, tmp_path):
    done("export", "shadow_returns", "--to", tmp_path / "shadow.csv", "--home", shared_home.path)
    shadow = pd.read_csv(tmp_path / "shadow.csv").query("model == 'ols'").set_index("month")
    factors = api.load_factors(shared_home.market_folder, through=None)
    factors.index = factors.index.astype(str)
    months = shadow.index.intersection(factors.index)
    fit = sm.OLS(shadow.loc[months, "return"], sm.add_constant(factors.loc[months])).fit(
        cov_type="HAC", cov_kwds={"maxlags": 2, "use_correction": True}
    )
    expected_net = fit.params["const"] - 0.005 * shadow["turnover"].mean()
    rows = read_rows(shared_home, "side-by-side")
    assert months[0] == "2024-07"
    assert f"Since the cutoff2024-07-01 to {LAST_DAY}" in rows
    assert_shows(rows["Shadow alpha, a month"][0], fit.params["const"], fit.bse["const"])
    assert_shows(rows["Shadow alpha after costs"][0], expected_net)
    assert_shows(rows["Months in the alpha"][0], len(months))
    assert not [label for label in rows if "hurdle" in label]
    traded = document["strategies"][0]
    assert traded["gate_window_months"] > len(shadow)
    assert re.search(
        r"gate for 2025-12: .* trailing \d+ months that can include in-sample", page_of(shared_home)
    )
    assert traded["gate_distance"] != pytest.approx(expected_net, abs=1e-4)


def test_a_retired_candidate_is_shown_beside_the_same_days_of_the_traded_strategy(shared_home):
    expected = [
        read_equity(shared_home, name)["equity"][RETIRED_ON] / 1e6 - 1 for name in ("traded", "early")
    ]
    rows = read_rows(shared_home, "side-by-side-2")
    assert rows[f"Since the cutoff2024-07-01 to {RETIRED_ON}"] == ["traded", "earlyretired"]
    assert_shows(" ".join(rows["Return"]), *expected)


def test_a_twin_that_passed_the_drawdown_limit_says_so_on_every_surface(home, document, tmp_path):
    equity = read_equity(home, "costly", ungated=True)["equity"]
    day = str(equity[equity <= (1 - DRAWDOWN_LIMIT) * equity.cummax().clip(1e6)].index[0].date())
    sentence = re.compile(rf"passed the drawdown limit (\d+ times, first )?on {day}")
    export = ["export", "equity", "--to", tmp_path / "equity.csv", "--candidate", "costly", "--ungated"]
    assert sentence.search(page_of(home))
    assert sentence.search(done("status", "--home", home.path).out)
    assert sentence.search(done(*export, "--home", home.path).err)
    assert sentence.search(done("track", "--home", home.path).out)
    table = api.open_home(home.path, candidate="costly", ungated=True).limit_breaches
    assert str(table.query("trip == 'drawdown'")["day"].iloc[0].date()) == day
    for breaches in (
        document["strategies"][1]["ungated"]["limit_breaches"],
        done(*export, "--json", "--home", home.path).json["limit_breaches"],
        done("status", "--json", "--home", home.path).json["candidates"]["costly"]["ungated_limit_breaches"],
    ):
        assert next(breach["day"] for breach in breaches if breach["trip"] == "drawdown") == day


def test_a_candidate_that_passed_the_daily_loss_limit_says_so(shared_home, document):
    daily = compute_returns(read_equity(shared_home, "costly"))
    days = [str(day.date()) for day in daily[daily <= -0.05].index]
    breaches = document["strategies"][1]["limit_breaches"]
    assert [breach["day"] for breach in breaches if breach["trip"] == "daily_loss"] == days
    assert re.search(rf"Candidate costly passed the daily-loss limit [^.]*on {days[0]}", page_of(shared_home))
    for period in document["common_periods"]:
        if figures := period["strategies"].get("costly"):
            in_period = [breach for breach in breaches if breach["day"] >= period["from"]]
            assert figures["account"]["limit_breaches"] == in_period


def test_an_untracked_candidate_is_listed_with_every_figure_unknown(shared_home, document):
    costly, late = document["strategies"][1], document["strategies"][3]
    known = {"name", "status", "state", "frozen_on", "changes", "synthetic", "spec_hash", "model"}
    assert late.keys() == costly.keys()
    assert {key for key, value in late.items() if value is not None} == known
    assert late["state"] == "untracked"
    assert document["record"]["experiments_seen"] == 4
    assert read_rows(shared_home, "side-by-side")["Return"][-1] == "\N{EN DASH}"
    assert (
        done("status", "--json", "--home", shared_home.path).json["candidates"]["late"]["state"]
        == "untracked"
    )


def test_an_untracked_candidates_in_sample_run_is_read_only_on_request(shared_home, tmp_path):
    with pytest.raises(api.BadInputError, match="late has not been tracked"):
        api.open_home(shared_home.path, candidate="late")
    export = [
        "export",
        "equity",
        "--to",
        tmp_path / "e.csv",
        "--candidate",
        "late",
        "--home",
        shared_home.path,
    ]
    assert decile(*export).code == 2
    assert decile(*export, "--ungated").code == 2
    assert done(*export, "--in-sample", "--json").json["sources"] == ["backtest"]


def delete_ledger(path):
    path.unlink()


def delete_ledger_and_head(path):
    path.unlink()
    path.with_suffix(".head").unlink()


def overwrite_ledger(path):
    path.write_bytes(b"not a database" * 1000)


def alter_event(path):
    path.write_bytes(path.read_bytes().replace(b'"borrow_fee"', b'"borrow_fie"'))


def swap_ledger(path):
    for suffix in (".db", ".head"):
        path.with_suffix(suffix).write_bytes(path.with_name(f"candidate-costly{suffix}").read_bytes())


@pytest.mark.parametrize(
    ("damage", "expected_state"),
    [
        (delete_ledger, "missing"),
        (delete_ledger_and_head, "missing"),
        (overwrite_ledger, "damaged"),
        (alter_event, "damaged"),
        (swap_ledger, "damaged"),
    ],
)
def test_a_candidate_with_an_unreadable_ledger_is_listed_and_counted(home, tmp_path, damage, expected_state):
    damage(candidate_file(home, "early"))
    retire(home, "late", "tester", "Enough.")
    tracked = plain(tracking.track(home, None))
    assert tracked["candidates"]["early"]["state"] == expected_state
    assert tracked["candidates"]["early"]["account"] is None
    assert tracked["experiments_seen"] == 4
    assert re.search(rf"early +retired +{expected_state}", done("track", "--home", home.path).out)
    assert re.search(rf"early +retired +{expected_state}", done("status", "--home", home.path).out)
    assert f"Candidate early has a {expected_state} ledger" in page_of(home)
    assert api.open_home(home.path).candidate_states["early"] == expected_state
    export = decile(
        "export", "fills", "--to", tmp_path / "f.csv", "--candidate", "early", "--home", home.path
    )
    assert export.code == 1
    assert f"early is {expected_state}" in export.err


def test_a_served_page_is_rebuilt_when_a_candidates_ledger_is_deleted(home):
    stamp = KeepingHome(home.path).history_stamp()
    delete_ledger(candidate_file(home, "early"))
    assert KeepingHome(home.path).history_stamp() != stamp


def test_the_alert_gives_no_monthly_return_for_a_candidate_that_stopped_in_mid_month(shared_home):
    early = side_by_side(shared_home, find_record(shared_home), None).strategies[2]
    line = _describe_strategy(replace(early, status="candidate"), Month.parse("2025-03"))[0]
    assert line.startswith("early: unknown in 2025-03 (unknown ungated), rank correlation -,")


def test_a_damaged_twin_is_reported_and_not_exported_as_empty(home):
    overwrite_ledger(twin_file(home, home.journal().state.frozen))
    assert report_json(home)["strategies"][0]["ungated_state"] == "damaged"
    assert "The ungated twin of the traded strategy has a damaged ledger" in page_of(home)
    with pytest.raises(api.LedgerError, match="twin's ledger is damaged"):
        api.open_home(home.path, ungated=True)


def test_candidates_stay_listed_while_a_new_experiment_is_untracked(home):
    freeze(home, new=True, reason="Again.")
    document = report_json(home)
    assert [strategy["state"] for strategy in document["strategies"]] == [
        "untracked",
        "tracked",
        "tracked",
        "untracked",
    ]
    assert list(document["common_periods"][0]["strategies"]) == ["costly"]
    assert "The traded strategy has not been tracked" in page_of(home)


def test_the_monthly_alert_lists_breaches_and_a_missing_ledger(paper):
    freeze_candidate(paper.home, "costly", paper.home.settings_with({"costs.slippage_bps": 600}), "")
    freeze_candidate(paper.home, "lost", paper.home.settings_with({"targets.quantiles": 5}), "")
    retire(paper.home, "lost", "tester", "Enough.")
    delete_ledger_and_head(candidate_file(paper.home, "lost"))
    paper.run_through(date(2024, 10, 2))
    (summary,) = paper.inbox.about("Summary for 2024-10")
    assert re.search(r"Candidate costly passed the daily-loss limit [^.]*on 2024-07-01", summary)
    assert "Candidate lost has a missing ledger" in summary


def test_a_halt_on_paper_counts_as_a_breach_of_the_traded_strategy(october):
    day = date(2024, 10, 2)
    freeze_candidate(october.home, "wider", october.home.settings_with({"targets.quantiles": 5}), "")
    october.exchange.move_price(min(october.book, key=october.book.get), 1.9, day)
    october.run_through(day)
    assert october.trips == ["daily_loss"]
    (breach,) = [
        breach for breach in report_json(october.home)["strategies"][0]["limit_breaches"] if breach["halted"]
    ]
    assert breach["day"] == "2024-10-02"
    assert breach["trip"] == "daily_loss"
