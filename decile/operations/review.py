"""The evidence for a decision to resume. It changes nothing."""

from contextlib import suppress
from datetime import date, datetime

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict

from config.cache import Cache
from config.errors import DecileError
from config.months import Month
from decile.analytics import history
from decile.analytics.losses import Losses, losses_since_peak
from decile.analytics.risk import Risk, risk_report
from decile.engine.refits import Refits
from decile.home import Home
from decile.live.connection import usable_settings
from decile.operations.broker_check import BrokerCheck, check_broker
from decile.operations.open_breaks import OpenBreak, list_open_breaks
from decile.operations.resuming import Resumption, what_resuming_does
from decile.snapshot.record import Snapshot
from decile.snapshot.taking import take_snapshot
from execution.venue import Venue
from state.account import Account
from state.journal import Journal
from state.portfolio import legs
from state.seal import frozen_spec
from strategy.forecaster import Forecaster
from strategy.performance import performance

RECENT_MONTHS = 6


class Holding(Struct, frozen=True):
    id: str
    symbol: str
    quantity: int
    value: float


class BookNow(Struct, frozen=True):
    """The account in dollars, at the prices of its last mark and of any later fill."""

    equity: float
    cash: float
    long: float
    short: float
    peak: float
    drawdown: float | None
    holdings: list[Holding]
    set_aside: dict[str, float]
    split_shares: dict[str, int]


class WorkingOrder(Struct, frozen=True):
    order: str
    symbol: str
    quantity: int
    filled: int
    status: str


class InSample(Struct, frozen=True):
    """What was usual in sample. Nine invested months in ten lay from `low` to `high`."""

    invested_months: int
    low: float | None
    high: float | None
    worst_day: float
    max_drawdown: float


class RecentMonth(Struct, frozen=True):
    month: Month
    source: str
    return_: float = field(name="return")
    in_range: bool | None


class RecentDay(Struct, frozen=True):
    day: date
    return_: float = field(name="return")


class Returns(Struct, frozen=True):
    max_drawdown: float
    in_sample: InSample
    months: list[RecentMonth]
    days: list[RecentDay]


class Evidence(Struct, frozen=True):
    """What the ledger has to say. One that can't be read says nothing."""

    book: BookNow | None = None
    orders: list[WorkingOrder] = field(default_factory=list)
    returns: Returns | None = None
    losses: Losses | None = None
    resuming: Resumption | None = None
    exceptions: list[str] = field(default_factory=list)
    """The tickers whose price is in question."""


class Review(Struct, frozen=True):
    snapshot: Snapshot
    evidence: Evidence
    broker_check: BrokerCheck | None
    risk: Risk | None = None
    """In shares of equity."""
    open_breaks: list[OpenBreak] = field(default_factory=list)

    def document(self) -> dict[str, object]:
        """What `decile review --json` prints: the fields of its parts, side by side."""
        return (
            asdict(self.snapshot)
            | asdict(self.evidence)
            | {"broker_check": self.broker_check, "risk": self.risk, "open_breaks": self.open_breaks}
        )


def review(home: Home, venue: Venue | None = None) -> Review:
    """Ask the broker, and then read the ledger, so that the two are as close in time as they can be."""
    with suppress(DecileError):
        check, journal = check_broker(home, venue), home.reading()
        found = evidence(home, journal, check.at if check else home.clock.now())
        paper = journal.state.paper
        breaks = list(list_open_breaks(paper, check.differences).values()) if paper and check else []
        return Review(take_snapshot(home, lambda: journal), found, check, _risk(home, journal), breaks)
    return Review(take_snapshot(home), Evidence(), None)


def evidence(home: Home, journal: Journal, now: datetime) -> Evidence:
    account, resuming = journal.state.account, what_resuming_does(journal.state, usable_settings(home), now)
    if account is None:
        return Evidence(resuming=resuming)
    orders = [
        WorkingOrder(name, each.order.symbol, each.order.quantity, each.filled, each.status)
        for name, each in account.blotter.working.items()
    ]
    losses = losses_since_peak(account, journal.events(account.stream))
    exceptions = [*map(account.symbol, account.price_exceptions)] if journal.state.paper else []
    return Evidence(_book(account), orders, _returns(journal, account), losses, resuming, exceptions)


def _risk(home: Home, journal: Journal) -> Risk | None:
    """None in cash, and where the market folder can't be used: a review must work without it."""
    account = journal.state.account
    if account is None or not account.portfolio.positions or (equity := account.portfolio.equity()) <= 0:
        return None
    frozen = journal.state.experiments[(account.experiment or 0) - 1]
    weights = {id_: value / equity for id_, value in account.portfolio.values().items()}
    with suppress(DecileError, OSError):
        forecaster = Forecaster(home.load_market(), frozen_spec(frozen), Cache(home.cache))
        shadow = Refits(forecaster, journal, frozen.experiment).shadow_targets
        return risk_report(weights, forecaster, shadow, account.as_of)
    return None


def _book(account: Account) -> BookNow:
    portfolio, custody = account.portfolio, account.custody
    values = portfolio.values()
    holdings = [
        Holding(id_, account.symbol(id_), portfolio.positions[id_], value)
        for id_, value in sorted(values.items(), key=lambda pair: -abs(pair[1]))
    ]
    pending = {account.symbol(id_): shares for id_, shares in custody.pending_split_shares.items()}
    return BookNow(
        portfolio.equity(),
        portfolio.cash,
        *legs(values.values()),
        account.peak,
        account.drawdown,
        holdings,
        custody.excluded_shares,
        pending,
    )


def _returns(journal: Journal, account: Account) -> Returns:
    experiment = account.experiment or len(journal.state.experiments)
    before = history.chained_days(history.in_sample(journal, experiment))
    after = history.chained_days(history.out_of_sample(journal, experiment))
    # Months in cash would make any trading month look out of range.
    invested = [value for value in history.by_month(before).values() if value]
    low, high = np.quantile(invested, [0.05, 0.95]).tolist() if len(invested) >= 6 else (None, None)
    sources, daily = {Month.of(day.day): day.source for day in after}, [day.returned for day in before]
    return Returns(
        max_drawdown=performance([day.returned for day in after]).max_drawdown,
        in_sample=InSample(len(invested), low, high, min(daily), performance(daily).max_drawdown),
        months=[
            RecentMonth(
                month, sources[month], value, None if low is None or high is None else low <= value <= high
            )
            for month, value in list(history.by_month(after).items())[-RECENT_MONTHS:]
        ],
        days=[RecentDay(day.day, day.returned) for day in after[-5:]],
    )
