"""A holder's return on a day of bad records is the true one, in sync, a folder, the simulator and on paper."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from tests.market.rulebook.paths import (
    DAY,
    DAYS,
    ROW,
    Stock,
    dividend,
    flat,
    record,
    spin_off,
    split,
    through_every_path,
)
from tests.shared import CASES, DATA, needs_cases, needs_real_data


@dataclass(frozen=True)
class Case:
    """What happens to a $60 stock `X`, whose child `K` opens at $20."""

    close: float
    records: list
    filed: tuple
    split: float = 1.0
    returned: float = 0.0
    exact: bool = True
    """False where the records give no worth for what was handed out, so that the day's own move is lost."""


def stock_dividend(rate):
    return record("stock_dividends", symbol="X", rate=rate)


def into_itself(**terms):
    return record("stock_and_cash_mergers", acquiree_symbol="X", acquirer_symbol="X", **terms)


KINDS = {
    "a split": Case(30, [split("X", 2)], (2, 0), split=2),
    "a split on a day of real loss": Case(24, [split("X", 2)], (2, 0), split=2, returned=-0.2),
    "a reverse split on a day of real loss": Case(
        438, [split("X", 0.1)], (0.1, 0), split=0.1, returned=-0.27
    ),
    "a dividend on the day of a crash": Case(35.7, [dividend("X", 0.3)], (1, 0.3), returned=-0.4),
    "a crash with no record": Case(30, [], (1, 0), returned=-0.5),
    "a stock dividend as a factor": Case(60 / 1.05, [stock_dividend(1.05)], (1.05, 0), split=1.05),
    "a stock dividend as an increment": Case(60 / 1.05, [stock_dividend(0.05)], (1.05, 0), split=1.05),
    "a stock dividend of 100%": Case(30, [stock_dividend(1)], (2, 0), split=2),
    "a stock dividend filed three ways": Case(
        60 / 1.1, [stock_dividend(1.1), split("X", 1.1), dividend("X", 1.1)], (1.1, 0), split=1.1
    ),
    "a split filed twice": Case(20, [split("X", 3), split("X", 3)], (3, 0), split=3),
    "a false split": Case(60, [split("X", 1.15)], (1.15, 0)),
    "a false reverse split": Case(60, [split("X", 0.25)], (0.25, 0)),
    "a false dividend": Case(60, [dividend("X", 45)], (1, 45)),
    "a dividend restated tenfold": Case(54, [dividend("X", 60)], (1, 60), exact=False),
    "a dividend filed twice": Case(56, [dividend("X", 4), dividend("X", 4, special=True)], (1, 4)),
    "two equal dividends": Case(52, [dividend("X", 4), dividend("X", 4, special=True)], (1, 8)),
    "a dividend per old share": Case(14, [split("X", 4), dividend("X", 4)], (4, 4), split=4),
    "a spin-off": Case(50, [spin_off("X", "K", 0.5)], (1, 10)),
    "a spin-off with no price": Case(50, [spin_off("X", "NONE", 0.5)], (0.5, 0), exact=False),
    "a spin-off also filed as a split": Case(50, [spin_off("X", "K", 0.5), split("X", 1.2)], (1.2, 10)),
    "a spin-off on a split's day": Case(
        100, [spin_off("X", "K", 0.5), split("X", 0.5)], (0.5, 20), split=0.5
    ),
    "a spin-off filed as a reverse split": Case(48, [split("X", 0.25)], (0.25, 0), exact=False),
    "a spin-off filed as a forward split": Case(60 / 1.287, [split("X", 1.287)], (1.287, 0)),
    "a merger under one ticker": Case(
        (60 - 1.5) * 40 / 39,
        [into_itself(acquiree_rate=40, acquirer_rate=39, cash_rate=1.5)],
        (39 / 40, 1.5 * 40 / 39),
        split=39 / 40,
    ),
}
AMBIGUOUS_IN_A_FOLDER = {"a spin-off also filed as a split"}
"""Its columns don't say which of the two is the spin-off, so only the return is known."""


def stocks_of(cases, wander):
    """Each case under a ticker of its own, on its own path of ordinary moves."""
    stocks = {}
    for number, (case, path) in enumerate(zip(cases, wander, strict=True)):
        names = {"X": f"X{chr(65 + number)}", "K": f"K{chr(65 + number)}"}
        records = [(group, {k: names.get(v, v) for k, v in row.items()}) for group, row in case.records]
        stocks[names["X"]] = Stock(flat(60, case.close) * path, records, {DAY: case.filed})
        stocks[names["K"]] = Stock(flat(np.nan, 20))
    return stocks


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    stocks = stocks_of(KINDS.values(), np.ones((len(KINDS), len(DAYS))))
    return through_every_path(stocks, tmp_path_factory.mktemp("paths"))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_day(outcomes, kind):
    case, column = KINDS[kind], list(KINDS).index(kind)
    for path, outcome in outcomes.items():
        returns, splits = outcome.returns.iloc[:, column], outcome.splits.iloc[:, column]
        assert returns[DAY] == pytest.approx(case.returned, abs=1e-6), path
        assert returns.drop(DAY).abs().max() < 1e-9, path
        if path != "folder" or kind not in AMBIGUOUS_IN_A_FOLDER:
            assert splits[DAY] == pytest.approx(case.split), path


@pytest.mark.parametrize("seed", range(4))
def test_one_history_gives_the_same_holding_returns_on_every_path(tmp_path, seed):
    random = np.random.default_rng(seed)
    cases = [list(KINDS.values())[index] for index in random.integers(len(KINDS), size=16)]
    moves = random.normal(0, random.uniform(0.005, 0.015, (len(cases), 1)), (len(cases), len(DAYS)))
    wander = np.cumprod(1 + moves, axis=1)
    found = through_every_path(stocks_of(cases, wander / wander[:, [ROW - 1]]), tmp_path)
    synced = found["sync"].returns
    for path in ("simulator", "paper"):
        np.testing.assert_allclose(found[path].returns, synced, atol=1e-5, err_msg=path)
    np.testing.assert_allclose(
        synced.drop(DAY), np.delete(moves, ROW, axis=1).T[1 - len(synced) :], atol=1e-9
    )
    for outcome in (found["sync"], found["folder"]):
        for case, move, returned in zip(cases, moves[:, ROW], outcome.returns.loc[DAY], strict=True):
            # What is handed out keeps its worth, so it takes no part in the day's own move.
            true = (1 + case.returned) * (1 + move) - 1
            assert returned == pytest.approx(true, abs=abs(move) * (0.25 if case.exact else 1) + 1e-9), case


@pytest.mark.parametrize("days_off", [-3, -1, 1, 3])
def test_a_record_with_the_wrong_date_goes_to_the_day_that_shows_it(tmp_path, days_off):
    filed = DAYS[ROW + days_off].item()
    stocks = {"XA": Stock(flat(60, 15), [split("XA", 4, filed)], {filed: (4, 0)})}
    for path, outcome in through_every_path(stocks, tmp_path).items():
        assert np.prod(1 + outcome.returns["XA"]) == pytest.approx(1), path
        assert np.prod(outcome.splits["XA"]) == pytest.approx(4), path
        if path != "paper" or days_off < 0:
            assert outcome.splits["XA"][DAY] == 4, path


@needs_cases
def test_the_shared_cases_of_alpacas_records(tmp_path):
    closes = {"QSD": (52, 50), "QSE": (52, 50), "QPA": (60, 50), "QPB": (60, 100), "QPC": (60, 60)}
    closes |= {"QPD": (60, 50), "QPE": (60, 50), "QKA": (np.nan, 20), "QKB": (np.nan, 20)}
    stocks = {symbol: Stock(flat(*pair)) for symbol, pair in closes.items()}
    for name in ("alpaca_stock_dividend.json", "alpaca_spin_offs.json"):
        for group, row in json.loads((CASES / name).read_text()):
            stocks[row.get("symbol") or row["source_symbol"]].records.append((group, row))
    found = through_every_path(stocks, tmp_path)
    for path in ("sync", "simulator", "paper"):
        np.testing.assert_allclose(found[path].returns, 0, atol=1e-9, err_msg=path)
        np.testing.assert_allclose(found[path].splits.loc[DAY], [1.04, 1.04, 1, 0.5, 1, 1, 1], err_msg=path)


@needs_real_data
def test_real_spin_offs_that_were_filed_as_splits_give_ordinary_returns_and_no_shares(tmp_path):
    rows = pd.read_csv(DATA / "samples" / "alpaca" / "spin-offs-filed-as-splits.csv")
    wander = np.cumprod(
        1 + np.random.default_rng(0).normal(0, 0.015, len(DAYS)) * (np.arange(len(DAYS)) != ROW)
    )
    symbols = [f"X{chr(65 + number // 26)}{chr(65 + number % 26)}" for number in range(len(rows))]
    stocks = {
        symbol: Stock(flat(60, 60 / fell) * wander, [split(symbol, ratio)], {DAY: (ratio, 0)})
        for symbol, ratio, fell in zip(symbols, rows["ratio"], rows["fell"], strict=True)
    }
    for path, outcome in through_every_path(stocks, tmp_path).items():
        assert outcome.returns.loc[DAY].abs().max() < 0.055, path
        assert (outcome.splits == 1).all().all(), path
