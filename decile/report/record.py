"""The part of the document that follows from one record, and from the market if there is one."""

from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from config.cache import Cache
from config.codec import from_builtins
from config.months import Month
from config.spec import CUTOFF, default_values
from decile.analytics import history
from decile.analytics.attribution import Attribution, Attributor
from decile.analytics.periods import IN_SAMPLE, periods_of
from decile.analytics.plausibility import list_record_leak_warnings
from decile.analytics.promotion import describe_promotion
from decile.analytics.records import TrackRecord
from decile.analytics.results import AccountSummary, account_summary, drop_short_sharpe
from decile.analytics.trading import closing_account, trading_months
from decile.experiment.corrections import list_corrections
from decile.report.book import Book, book_section
from decile.report.caveats import Caveats, caveats_section
from decile.report.fill_log import FillLog, fill_log
from decile.report.gating import GateReport, gate_section
from decile.report.halts import Halt
from decile.report.models import ModelReport, RegimeHistory, models_section, regime_section
from decile.report.performance import (
    CalendarRow,
    Curve,
    PeriodStatistics,
    account_curve,
    calendar,
    shadow_curve,
    statistics,
)
from decile.report.verdicts import VerdictReport, verdict_section
from market.factors import Factors
from market.view import Market
from state import events as ev
from state.account import Account
from state.journal import Journal
from state.records import ShadowBook
from state.seal import frozen_spec
from strategy.forecaster import Forecaster


class SpecReport(Struct, frozen=True):
    hash: str
    values: dict[str, object]
    changed: list[str]
    """The keys that depart from the defaults."""


class Curves(Struct, frozen=True):
    account: Curve | None
    shadow: Curve | None


class WouldHalt(Struct, frozen=True):
    source: str
    day: date
    trip: str
    reason: str


class ExperimentRow(Struct, frozen=True):
    experiment: int
    shown: bool
    frozen_on: date
    spec_hash: str
    reason: str
    changes: list[str]
    """How its spec differs from that of the experiment before it."""
    backtest: AccountSummary
    replayed: AccountSummary | None
    paper: AccountSummary | None


class RecordReport(Struct, frozen=True):
    """An experiment's record, or a backtest's."""

    experiment: int | None
    frozen_on: date | None
    promotion: str | None
    cutoff: date
    spec: SpecReport
    specs_tried: int
    upgrades: list[ev.Upgraded]
    experiments_seen: int
    verdict: VerdictReport
    periods: list[PeriodStatistics]
    curves: Curves
    calendar: list[CalendarRow]
    gate: GateReport
    attribution: list[Attribution]
    book: Book
    regimes: RegimeHistory | None
    models: list[ModelReport]
    models_month: Month
    would_halt: list[WouldHalt]
    leak_warnings: list[str]
    caveats: Caveats
    experiments: list[ExperimentRow]
    log: FillLog


def record_report(
    record: TrackRecord,
    journal: Journal,
    market: Market | None,
    factors: Factors | None,
    halts: Sequence[Halt],
    cache: Cache,
) -> RecordReport:
    """Report on a record. `journal` is the home's, which counts the trials, and `market` respects the seal."""
    spec, periods, refits = record.spec, periods_of(record), record.refits
    specs_tried, experiments = len(journal.state.specs_tried), journal.state.experiments_seen
    trading = [trading_months(record.journal, period.segment) for period in periods]

    def was_halted(first: date, last: date) -> bool:
        return any(halt.overlaps(first, last) for halt in halts)

    books, forecaster = (
        _shadow_books(record, spec.model.name),
        Forecaster(market, spec, cache) if market else None,
    )
    attributor = Attributor(spec.account.leg, books, market, was_halted)
    targets = {month: book.targets for month, book in books.items()}
    return RecordReport(
        experiment=record.experiment or None,
        frozen_on=record.frozen.day if record.frozen else None,
        promotion=describe_promotion(record.frozen),
        cutoff=CUTOFF,
        spec=_spec_section(record),
        specs_tried=specs_tried,
        upgrades=[each for each in journal.state.upgrades if each.experiment == record.experiment],
        experiments_seen=experiments,
        verdict=verdict_section(periods, experiments, frozen=record.frozen is not None),
        periods=[
            statistics(period, factors, specs_tried if period.source == IN_SAMPLE else experiments)
            for period in periods
        ],
        curves=Curves(account_curve(periods), shadow_curve(periods)),
        calendar=calendar(periods),
        gate=gate_section(periods, record.segments),
        attribution=[section for section in map(attributor.section, periods, trading) if section],
        book=book_section(_account(record), spec.account.leg, forecaster, targets.get),
        regimes=regime_section(refits),
        models=models_section(refits, periods, spec.model.name),
        models_month=max(refits),
        would_halt=[
            WouldHalt(period.source, event.day, event.trip, event.reason)
            for period in periods
            for event in period.segment.of(ev.WouldHalt)
        ],
        leak_warnings=list_record_leak_warnings(record),
        caveats=caveats_section(
            periods,
            refits,
            market,
            record.journal.state.restricted,
            list_corrections(journal.state, record.experiment) if record.frozen else [],
        ),
        experiments=[_experiment(record, journal, frozen) for frozen in journal.state.experiments],
        log=fill_log(record.segments),
    )


def _account(record: TrackRecord) -> Account:
    """The account whose book is shown: for the current experiment, the one that trades, whoever's book it holds."""
    state = record.journal.state
    if record.frozen is state.frozen and state.account:
        return state.account
    return closing_account(record.journal, record.segments[-1], record.experiment)


def _spec_section(record: TrackRecord) -> SpecReport:
    defaults = default_values()
    values = defaults | record.tried.spec
    changed = [key for key, value in values.items() if value != defaults.get(key) and key != "method_version"]
    shown = values | {"model.source": list(values["model.source"])}  # The files' names, and not their text.
    return SpecReport(record.tried.spec_hash, shown, changed)


def _shadow_books(record: TrackRecord, model: str) -> dict[Month, ShadowBook]:
    entries = record.journal.ledger.entries([ev.shadow_stream(record.experiment)], [ev.Forecasted])
    return {e.month: e.books[model] for _, _, e in entries if isinstance(e, ev.Forecasted)}


def _experiment(record: TrackRecord, journal: Journal, frozen: ev.Frozen) -> ExperimentRow:
    shown = frozen.experiment == record.experiment
    segments = record.out_of_sample if shown else history.out_of_sample(journal, frozen.experiment)
    later = {segment.source: drop_short_sharpe(account_summary([segment])) for segment in segments}
    before = journal.state.experiments[max(frozen.experiment - 2, 0)]
    in_sample = frozen.in_sample["account"] | {key: frozen.in_sample[key] for key in ("from", "to")}
    return ExperimentRow(
        experiment=frozen.experiment,
        shown=shown,
        frozen_on=frozen.day,
        spec_hash=frozen.spec_hash,
        reason=frozen.reason,
        changes=frozen_spec(frozen).differences(before.spec),
        backtest=drop_short_sharpe(from_builtins(in_sample, AccountSummary)),
        replayed=later.get("replayed"),
        paper=later.get("paper"),
    )
