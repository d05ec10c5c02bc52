"""What each period's figures contain: forward months, the book held, and unconfirmed distributions."""

import re
from datetime import date

import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm

import decile as api
from decile.experiment import track as tracking
from decile.experiment.candidates import freeze_candidate
from decile.experiment.freeze import freeze
from decile.home import Home
from tests.cli import done
from tests.decile.live.helpers import close_of
from tests.decile.report.test_page import Tables, assert_shows
from tests.documents import page_of, plain, report_json
from tests.homes import edit_market, make_home
from tests.standins.clocks import FakeClock
from tests.standins.exchange_tape import new_york, split_row

PAYOUT_DAYS = {"backtest": date(2024, 3, 13), "hindsight": date(2024, 8, 14), "forward": date(2025, 5, 14)}
PAYOUT = 0.25
"""Dollars a share, on every stock, all of unknown value."""


def add_payouts(table):
    prices = table.to_pandas()
    prices["unvalued"] = PAYOUT * pd.to_datetime(prices["date"]).dt.date.isin(PAYOUT_DAYS.values())
    prices["dividend"] = prices["dividend"].fillna(0) + prices["unvalued"]
    return pa.Table.from_pandas(prices)


@pytest.fixture(scope="module")
def home(small_market, tmp_path_factory):
    """Frozen in October 2024 with a candidate of the same spec, so that 14 of its 18 months are forward."""
    directory = tmp_path_factory.mktemp("forward")
    market = edit_market(small_market, directory / "market", prices=add_payouts)
    path = make_home(directory / "home", market, gate__enabled=False, model__name="ols").path
    frozen_home = Home(path, FakeClock(new_york(date(2024, 10, 15), 12)))
    freeze(frozen_home, new=False, reason="")
    freeze_candidate(frozen_home, "same", frozen_home.settings, "")
    tracking.track(Home(path), None)
    return Home(path)


@pytest.fixture(scope="module")
def document(home):
    return report_json(home)


@pytest.fixture(scope="module")
def tracked(home):
    return plain(tracking.track(home, None))


def compute_payout(positions, day):
    """The dollars paid on the net shares held at the close before `day`."""
    earlier = positions[pd.to_datetime(positions["day"]) < pd.Timestamp(day)]
    return PAYOUT * earlier.loc[earlier["day"] == earlier["day"].max(), "quantity"].sum()


def format_dollars(amount):
    return f"{'-' * int(amount < 0)}${abs(amount):,.2f}"


@pytest.mark.parametrize(
    ("part", "days"), [("hindsight", slice("2024-10")), ("forward", slice("2024-11", None))]
)
def test_each_part_of_the_replay_has_its_own_statistics(home, document, tracked, part, days):
    equity = api.open_home(home.path).equity
    daily = (equity["equity"] / equity["equity"].shift(fill_value=1e6) - 1)[days]
    growth = (1 + daily).cumprod()
    sharpe = daily.mean() / daily.std() * 252**0.5
    reported = document["record"]["periods"][1]["parts"][part]["account"]
    printed = tracked["replay_parts"][part]["account"]
    for figures in (reported, printed):
        assert figures["total_return"] == pytest.approx(growth.iloc[-1] - 1)
        assert figures["max_drawdown"] == pytest.approx((growth / growth.cummax().clip(1)).min() - 1)
    assert reported["sharpe"]["value"] == pytest.approx(sharpe)
    assert printed["sharpe"] == pytest.approx(sharpe)
    assert equity["forward"][days].eq(part == "forward").all()
    assert (
        sum(each["account"]["fills"] for each in tracked["replay_parts"].values())
        == tracked["account"]["fills"]
    )
    table = Tables(page_of(home)).tables["statistics-account"]
    column = table[0].index(f"Replayed, {part}")
    assert_shows(next(row for row in table if row[0] == "Total return")[column], growth.iloc[-1] - 1)
    row = rf"replayed, {part} +{daily.index[0].date()} +{daily.index[-1].date()} +(\S+)"
    assert re.search(row, done("track", "--home", home.path).out)[1] == f"{growth.iloc[-1] - 1:+.2%}"


def test_the_forward_alphas_match_statsmodels(home, document, tracked):
    tables, factors = api.open_home(home.path), api.load_factors(home.market_folder, through=None)
    account = ((1 + tables.returns).resample("MS").prod() - 1).to_period("M")
    shadow = tables.shadow_returns["ols"].to_period("M")
    reported = document["record"]["periods"][1]["parts"]["forward"]["account"]["alpha"]
    printed = tracked["replay_parts"]["forward"]["shadows"]["ols"]
    for returns, alpha, error in (
        (account, reported["value"], reported["se"]),
        (shadow, printed["alpha"], printed["se"]),
    ):
        months = returns["2024-11":].index.intersection(factors.index)
        fit = sm.OLS(returns[months], sm.add_constant(factors.loc[months])).fit(
            cov_type="HAC", cov_kwds={"maxlags": 2, "use_correction": True}
        )
        assert alpha == pytest.approx(fit.params["const"])
        assert error == pytest.approx(fit.bse["const"])


def test_the_rank_correlation_is_never_from_an_in_sample_month(small_market, tmp_path):
    home = make_home(tmp_path, small_market, model__name="ols")
    freeze(home, new=False, reason="")
    tracking.track(home, date(2024, 7, 10))
    assert report_json(home)["strategies"][0]["rank_correlation"] is None


def test_a_month_whose_book_was_closed_names_that_book(story_document):
    """August ends with the handover, November is flattened, and December is halted in cash."""
    books = {month["month"]: month["book"] for month in story_document["record"]["gate"]["months"]}
    assert [books[month] for month in ("2024-08", "2024-11", "2024-12")] == ["2024-08", "2024-11", None]


def test_track_names_the_book_of_the_month_before_the_handover(paper):
    assert re.search(r"2024-08 +replayed .* 2024-08\n", done("track", "--home", paper.path).out)


def test_a_new_experiment_that_has_not_traded_names_the_inherited_book(paper):
    paper.change_settings(gate__enabled=True, gate__margin=50)
    freeze(paper.home, new=True, reason="A closed gate.")
    paper.restart()
    paper.run_through(date(2024, 10, 2))
    october = report_json(paper.home)["record"]["gate"]["months"][-1]
    assert paper.book
    assert [october[key] for key in ("month", "source", "book")] == ["2024-10", "paper", "2024-09"]


def test_each_period_states_its_unconfirmed_distributions(home, document, tracked):
    positions = api.open_home(home.path).positions
    expected = {part: compute_payout(positions, PAYOUT_DAYS[part]) for part in ("hindsight", "forward")}
    total, replayed = sum(expected.values()), document["record"]["periods"][1]
    assert all(expected.values())
    for part, amount in expected.items():
        assert replayed["parts"][part]["unconfirmed"] == pytest.approx(amount)
        assert tracked["replay_parts"][part]["account"]["unconfirmed"] == pytest.approx(amount)
    for stated in (
        replayed["unconfirmed"],
        document["record"]["caveats"]["unconfirmed"]["replayed"],
        tracked["account"]["unconfirmed"],
        done("status", "--json", "--home", home.path).json["unconfirmed"],
        tracked["candidates"]["same"]["account"]["unconfirmed"],
        api.open_home(home.path).equity["unconfirmed"].sum(),
    ):
        assert stated == pytest.approx(total)
    assert f"The equity includes {format_dollars(total)} of" in done("status", "--home", home.path).out
    out = done("track", "--home", home.path).out
    assert f"The return (replayed) includes {format_dollars(total)} of unconfirmed" in out
    assert re.search(
        rf"same +{re.escape(format_dollars(expected['forward']))}", out.split("Forward months only")[1]
    )
    tables = Tables(page_of(home)).tables
    for table_id, amount in (("side-by-side", total), ("side-by-side-2", expected["forward"])):
        row = next(row for row in tables[table_id] if row[0] == "Unconfirmed distributions in it")
        assert_shows(" ".join(row[1:]), amount, amount)


def test_a_backtest_states_its_unconfirmed_distributions(home, tmp_path):
    out = done("backtest", "--home", home.path).out
    done("export", "positions", "--backtest", "--to", tmp_path / "positions.csv", "--home", home.path)
    expected = compute_payout(pd.read_csv(tmp_path / "positions.csv"), PAYOUT_DAYS["backtest"])
    assert f"The return (backtest) includes {format_dollars(expected)} of unconfirmed" in out
    assert "The ols shadow book's monthly returns include a total of" in out


def test_a_shadow_book_states_the_unconfirmed_part_of_its_own_months(home, document, tracked, tmp_path):
    done("export", "shadow_returns", "--to", tmp_path / "shadow.csv", "--home", home.path)
    shadow = pd.read_csv(tmp_path / "shadow.csv").query("model == 'ols' and unconfirmed != 0")
    assert shadow["month"].tolist() == ["2024-08", "2025-05"]
    assert tracked["shadows"]["ols"]["unconfirmed"] == pytest.approx(shadow["unconfirmed"].sum())
    forward = document["record"]["periods"][1]["parts"]["forward"]
    assert forward["shadow_unconfirmed"] == pytest.approx(0.5 * shadow["unconfirmed"].iloc[1])


def test_a_confirmation_clears_the_month_that_contained_the_distribution(paper):
    day, symbol = date(2024, 9, 30), max(paper.book, key=paper.book.get)
    close = close_of(paper, symbol, date(2024, 9, 27))
    expected = 0.8 * close * paper.book[symbol]
    paper.change_settings(halts__daily_loss=0.5)
    paper.restart()
    paper.exchange.move_price(symbol, 0.2, day)
    paper.exchange.tape.announce("reverse_splits", day, 0, **split_row(symbol, 0.25, day)[1])
    paper.run_through(date(2024, 10, 2))
    (summary,) = paper.inbox.about("Summary for 2024-10")
    for subject in ("That equity", "Its return in 2024-09"):
        stated = re.search(rf"{subject} includes \$([\d,.]+) of unconfirmed", summary)[1]
        assert float(stated.replace(",", "")) == pytest.approx(expected, rel=0.03)
    paper.accept(symbol, dividend=0.8 * close, on=day)
    paper.run_through(date(2024, 10, 3))
    assert api.open_home(paper.path).equity["unconfirmed"].abs().max() < 0.005
