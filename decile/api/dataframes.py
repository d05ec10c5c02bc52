"""A backtest, a panel and the factors as DataFrames, each marked if it is synthetic."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from config.codec import to_builtins
from config.errors import BadInputError
from config.months import Month
from decile.analytics import history
from decile.analytics.history import Segment
from decile.analytics.records import TrackRecord
from decile.analytics.results import Results
from decile.analytics.tables import TABLES
from decile.engine.refits import Refits, shadow_months
from decile.research.diagnose import Diagnosis
from market.factors import Factors
from signals.characteristics import measure
from signals.panel import Panel
from state.journal import Journal
from strategy.forecaster import Forecaster
from strategy.gate import shadow_returns
from strategy.trial import Outcome

_DTYPES = {date: "datetime64[s]", str: "str", int: "int64", float: "float64", bool: "bool"}


@dataclass(frozen=True, eq=False)
class BacktestResult:
    synthetic: bool
    account: dict[str, Any]
    """The total return, volatility, Sharpe ratio, drawdown and count of fills."""
    equity: pd.DataFrame = field(repr=False)
    """By day."""
    months: pd.DataFrame = field(repr=False)
    """By month: the account's return, and the gate's arithmetic."""
    fills: pd.DataFrame = field(repr=False)
    orders: pd.DataFrame = field(repr=False)
    shadow_returns: pd.DataFrame = field(repr=False)
    """Months by models, from the first forecast: ungated, per unit leg, before costs."""
    summary: dict[str, Any] = field(repr=False)
    """What `decile backtest --json` prints."""


@dataclass(frozen=True, eq=False)
class PanelData:
    """Each month's universe, indexed by (month, id). The last month has not ended, so it has no returns."""

    synthetic: bool
    X: pd.DataFrame = field(repr=False)
    """The characteristics as known before the month, not yet ranked."""
    y: pd.Series = field(repr=False)
    """The month's excess return, winsorised: what the models are fitted on."""
    returns: pd.Series = field(repr=False)
    """The same unclipped, and NaN where a price is suspect: what a forecast should be judged on."""
    stocks: pd.DataFrame = field(repr=False)
    """Symbol, market cap and two-digit SIC group."""


@dataclass(frozen=True, eq=False)
class TearSheet:
    """A signal's diagnosis. Each frame has a mean `value`, its error `se`, and the `months` behind it."""

    synthetic: bool
    warnings: list[str]
    quantiles: pd.DataFrame = field(repr=False)
    rank_ic: pd.Series = field(repr=False)
    """By month."""
    decay: pd.DataFrame = field(repr=False)
    legs: pd.DataFrame = field(repr=False)
    summary: dict[str, Any] = field(repr=False)
    """What `decile diagnose --json` prints."""


def tear_sheet(found: Diagnosis) -> TearSheet:
    summary = to_builtins(found)
    return TearSheet(
        found.synthetic,
        found.warnings,
        pd.DataFrame(summary["quantiles"]).set_index("quantile"),
        _by_month(pd.DataFrame({"rank_ic": summary["rank_ic"]["by_month"]}, dtype=float))["rank_ic"],
        pd.DataFrame(summary["decay"]).set_index("horizon"),
        pd.DataFrame(summary["legs"]).T,
        summary,
    )


def backtest_result(journal: Journal, forecaster: Forecaster, found: Results) -> BacktestResult:
    """From the backtest's own ledger."""
    summary = to_builtins(found)
    segments, refits = history.in_sample(journal, 0), Refits(forecaster, journal).summaries
    record = TrackRecord(journal, None, segments, [])
    tables = {
        name: table_frame(name, record, segments) for name in ("equity", "decisions", "fills", "orders")
    }
    returns = pd.DataFrame(summary["months"]).set_index("month")[["return"]]
    shadows = {model: shadow_returns(shadow_months(refits, model)) for model in refits[min(refits)].shadows}
    frames = {
        "equity": tables["equity"].set_index("day"),
        "months": _by_month(returns.join(tables["decisions"].set_index("month"))),
        "fills": tables["fills"],
        "orders": tables["orders"],
        "shadow_returns": _by_month(pd.DataFrame(shadows, dtype=float)),
    }
    marked = {name: _marked(frame, found.synthetic) for name, frame in frames.items()}
    return BacktestResult(found.synthetic, summary["account"], summary=summary, **marked)


def table_frame(name: str, record: TrackRecord, segments: Sequence[Segment]) -> pd.DataFrame:
    """One of the tables that `decile export` writes."""
    table = TABLES[name]
    frame = pd.DataFrame(table.rows(record, segments), columns=list(table.columns))
    return _marked(
        frame.astype({column: _DTYPES[kind] for column, kind in table.columns.items()}), record.synthetic
    )


def panel_data(panel: Panel) -> PanelData:
    months, synthetic = panel.first_label.through(panel.market.latest_month), panel.market.synthetic
    if not months:
        raise BadInputError(
            f"Too little history: the characteristics start in {panel.first_label}, and the in-sample prices "
            f"end on {panel.market.last_day}. Add earlier prices."
        )
    parts = zip(*(_cross_section(panel, month, ended=month < months[-1]) for month in months), strict=True)
    keys = [pd.Period(str(month), "M") for month in months]
    x, earned, stocks = (
        _marked(pd.concat(part, keys=keys, names=["month", "id"]), synthetic) for part in parts
    )
    return PanelData(synthetic, x, earned["y"], earned["returns"], stocks)


def factor_frame(factors: Factors, *, synthetic: bool) -> pd.DataFrame:
    frame = pd.DataFrame(factors.returns, factors.first.through(factors.last), list(factors.names))
    return _marked(_by_month(frame), synthetic)


def _cross_section(panel: Panel, month: Month, *, ended: bool) -> tuple[pd.DataFrame, ...]:
    section, securities = panel.section(month), panel.market.securities
    ids = pd.Index(section.ids)
    label = returns = np.full(len(ids), np.nan)
    if ended:
        outcome, bill = Outcome.of(panel, month), panel.market.factors.bill_rate(month)
        label = panel.label(month, bill)
        returns = np.where(outcome.suspect, np.nan, outcome.returns - bill)
    symbols = [securities.symbol(id_) for id_ in section.ids]
    return (
        pd.DataFrame(measure(panel.stocks(month), section.names), ids, list(section.names)),
        pd.DataFrame({"y": label, "returns": returns}, ids),
        pd.DataFrame({"symbol": symbols, "cap": section.cap, "industry": section.industry}, ids),
    )


def _by_month(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.PeriodIndex([str(month) for month in frame.index], freq="M", name="month"))


def _marked(frame: pd.DataFrame, synthetic: bool) -> pd.DataFrame:
    frame.attrs["synthetic"] = synthetic
    return frame
