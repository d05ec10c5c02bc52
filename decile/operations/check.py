"""Is this home ready? Settings, data, keys and account, with nothing changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import asdict

from config.clock import new_york_day
from config.errors import BadInputError, DecileError, RefusedError
from config.formats import dollars
from config.months import Month
from config.spec import CUTOFF
from decile.experiment.restricted import read_restricted
from decile.experiment.tracker import Tracker
from decile.home import Home
from decile.live.alerts import AppriseNotifier
from decile.live.connection import connect
from decile.live.preflight import account_problems
from decile.operations.coverage import Coverage
from decile.snapshot.data_age import STALE_DAYS
from execution.brokers import SIMULATED
from execution.restricted import spelling
from market.completeness import first_broken_day, first_missing_day
from market.health import Health, market_correlation, market_health
from market.view import Market
from signals.panel import WARM_UP_MONTHS, Panel
from signals.registry import DEEP, make_model
from state.fold import State
from state.journal import Journal
from state.kill_switch import halts_in_force
from state.seal import require_frozen
from strategy.gate import factors_are_stale

MIN_MARKET_CORRELATION = 0.9


@dataclass(frozen=True)
class Finding:
    area: str
    level: Literal["ok", "warning", "problem"]
    text: str
    exit_code: int = 0


class Sealed(Struct, frozen=True):
    """How many findings lie after the cutoff, and so are not named."""

    suspects: int
    left_out: int
    estimated_caps: int


class Survey(Struct, frozen=True):
    """The market folder at a glance."""

    synthetic: bool = False
    universe: int | None = None
    coverage: dict[str, float] = field(default_factory=dict)
    """The share of the latest universe that has each characteristic."""
    coverage_in_sample: dict[str, float] = field(default_factory=dict)
    data: Health | None = None
    sealed: Sealed | None = None


class Readiness(Survey, frozen=True, kw_only=True):
    """What `decile check --json` prints."""

    ready: bool
    findings: list[Finding]


def check(home: Home) -> Readiness:
    """Goes on past a problem, so that one run lists them all. Only unreadable settings stop it."""
    settings, state, market = home.settings, State(), None
    findings = [Finding("Settings", "ok", f"Model {settings.model.name}, spec {settings.digest()[:12]}.")]
    data = Survey()
    journal = None
    try:
        journal = home.journal()
        state = journal.state
        findings += _ledger(home, state)
    except DecileError as error:
        findings.append(_problem("Ledger", error))
    try:
        market = home.load_market()
        findings += _soundness(home, journal, market)
        panel = Panel(market, home.settings)
        panel.require_history(market.latest_month, first=Month.of(market.first_day) + WARM_UP_MONTHS)
        coverage = Coverage.of(panel)
        data = _survey(home, panel, coverage, is_sealed=state.frozen is None)
        findings += _data(home, market)
        findings += [Finding("Data", "warning", text) for text in coverage.warnings()]
    except DecileError as error:
        findings.append(_problem("Data", error))
        market = None
    try:
        if settings.model.name in DEEP:
            make_model(settings.model.name, settings)
    except DecileError as error:
        findings.append(_problem("Model", error))
    try:
        findings += _restricted(home, market)
    except DecileError as error:
        findings.append(_problem("Restricted", error))
    try:
        findings += _broker(home, state, market)
    except DecileError as error:
        findings.append(_problem("Broker", error))
    findings += _alerts(home)
    ready = all(finding.level != "problem" for finding in findings)
    return Readiness(**asdict(data), ready=ready, findings=findings)


def _problem(area: str, error: DecileError) -> Finding:
    return Finding(area, "problem", str(error), error.exit_code)


def _ledger(home: Home, state: State) -> Iterator[Finding]:
    if halts := halts_in_force(home.flags, state):
        yield Finding("Ledger", "warning", f"Trading is halted: {halts[0].reason}")
    if state.frozen is None:
        yield Finding("Ledger", "ok", "Not frozen yet. `decile freeze` must come before `track` or `run`.")
    else:
        frozen = require_frozen(state, home.settings)
        yield Finding(
            "Ledger", "ok", f"It verifies. Experiment {frozen.experiment} was frozen on {frozen.day}."
        )


def _survey(home: Home, panel: Panel, coverage: Coverage, *, is_sealed: bool) -> Survey:
    """Survey the folder. While the later period is sealed, what lies in it is counted, and not named."""
    market = panel.market
    universe = panel.section(market.latest_month).ids
    health, sealed = market_health(market, home.market_folder, universe), None
    if is_sealed and market.last_day > CUTOFF:
        health, sealed = _without_sealed(health)
    return Survey(market.synthetic, len(universe), coverage.latest(), coverage.in_sample(), health, sealed)


def _without_sealed(health: Health) -> tuple[Health, Sealed]:
    earlier = tuple(each for each in health.suspects if each.day <= CUTOFF)
    counts = Sealed(len(health.suspects) - len(earlier), len(health.left_out), len(health.estimated_caps))
    return replace(health, suspects=earlier, left_out=(), estimated_caps=()), counts


def _soundness(home: Home, journal: Journal | None, market: Market) -> Iterator[Finding]:
    """Whether the days that are still to be recorded are whole, and go on from the record."""
    first, closed = market.first_day, home.settings.market.closed_days
    if journal and journal.state.frozen:
        tracker = Tracker(home, journal, market)
        tracker.require_continuity()
        first = max(tracker.refits.summaries).first_day
    elif missing := first_missing_day(market, first, min(CUTOFF, market.last_day), closed):
        yield Finding("Data", "warning", missing.problem)
    missing = first_missing_day(market, max(first, CUTOFF), market.last_day, closed)
    if flaw := first_broken_day(market, first, missing.day if missing else market.last_day) or missing:
        raise BadInputError(flaw.problem)
    likeness = market_correlation(market.as_of(CUTOFF))
    if likeness is not None and likeness < MIN_MARKET_CORRELATION:
        text = (
            f"The folder's cap-weighted return correlates only {likeness:.2f} with the market factor. Are the "
            "stocks and the factors both those of the US?"
        )
        yield Finding("Data", "warning", text)


def _data(home: Home, market: Market) -> Iterator[Finding]:
    panel, factors = Panel(market, home.settings), market.factors
    panel.require_history(Month.of(min(CUTOFF, market.last_day)))
    gate_from = panel.first_forecast + home.settings.gate.min_months + 1
    span = f"Prices from {market.first_day} to {market.last_day}, and factors to {factors.last}."
    yield Finding(
        "Data", "ok", f"{span} Forecasts start in {panel.first_forecast}; the gate can open from {gate_from}."
    )
    if (age := new_york_day(home.clock.now()) - market.last_day).days > STALE_DAYS:
        yield Finding(
            "Data", "warning", f"The prices are {age.days} days old. A rebalance waits for fresh ones."
        )
    if factors_are_stale(factors, market.latest_month):
        yield Finding("Data", "warning", "The factors are too old to trade on. Update French's two files.")


def _restricted(home: Home, market: Market | None) -> Iterator[Finding]:
    if rows := read_restricted(home):
        yield Finding("Restricted", "ok", f"{len(rows):,} row(s).")
    if market and (unknown := {row.symbol for row in rows} - {*map(spelling, market.securities.symbols)}):
        yield Finding(
            "Restricted", "warning", f"No listing has the symbol {', '.join(sorted(unknown)[:10])}."
        )


def _broker(home: Home, state: State, market: Market | None) -> Iterator[Finding]:
    if home.settings.broker.kind == SIMULATED:
        yield Finding("Broker", "ok", "Simulated: it needs no keys.")
        return
    venue = connect(home)
    account = venue.account()
    if state.paper and state.paper.custody.account_id != account.id:
        raise RefusedError("The keys are for another account than the one that this home is bound to.")
    if market and (problems := account_problems(venue, state, home.settings, market)):
        raise RefusedError(" ".join(problems))
    yield Finding("Broker", "ok", f"The paper account answers, with equity of {dollars(account.equity)}.")
    if state.drills.open:
        text = f"One was cut short, and may hold a share of {state.drills.symbol}. `decile drill --yes` closes it."
        yield Finding("Drill", "warning", text)
    elif (passed := state.drills.last_passed) is None:
        yield Finding("Drill", "warning", "None has passed. Run `decile drill --yes` in market hours.")
    elif not state.drills.ended[-1][1].passed:
        yield Finding(
            "Drill", "warning", f"The latest did not pass. One last passed on {new_york_day(passed)}."
        )
    else:
        yield Finding("Drill", "ok", f"Last passed on {new_york_day(passed)}.")


def _alerts(home: Home) -> Iterator[Finding]:
    secrets = home.secrets
    for problem in AppriseNotifier(secrets).problems():
        yield _problem("Alerts", BadInputError(problem))
    if secrets.alert_urls:
        yield Finding(
            "Alerts", "ok", f"{len(secrets.alert_urls)} address(es). Try them with `decile check --alert`."
        )
    else:
        yield Finding("Alerts", "warning", "None will leave this machine. Set DECILE_ALERT_URLS in .env.")
