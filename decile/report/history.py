"""The slow part of the report: all that follows from the ledger's past and the market."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from config.cache import Cache
from config.errors import BadInputError, DecileError
from config.months import Month
from decile.analytics.common_periods import CommonPeriod
from decile.analytics.records import TrackRecord, find_record
from decile.analytics.side_by_side import ListedStrategy, side_by_side
from decile.home import Home
from decile.report.halts import halt_history
from decile.report.record import RecordReport, record_report
from market.factors import Factors
from market.io.french import read_french
from market.view import Market


class History(NamedTuple):
    record: RecordReport | None = None
    synthetic: bool = False
    lacks: str = ""
    """What is missing from the page."""
    cause: str = ""
    strategies: Sequence[ListedStrategy] = ()
    common_periods: Sequence[CommonPeriod] = ()


def read_history(home: Home, experiment: int | None, backtest: bool) -> History:
    """Report on one experiment, by default the current one, or on the latest backtest."""
    with ThreadPoolExecutor(1) as pool:  # Reading the prices is mostly outside the interpreter.
        loading = pool.submit(_load, home)
        record, journal = find_record(home, experiment, backtest=backtest), home.journal()
        if backtest and record is None:
            raise BadInputError("This home has no backtest to report. Run `decile backtest` first.")
        halts, (market, factors, problem) = halt_history(home, journal), loading.result()
    if record is None:
        return History()
    if market and market.synthetic != record.synthetic:
        market, factors, problem = None, None, "It mixes synthetic and real data with this record."
    market, factors = _as_far_as_sealed(record, market, factors)
    cache = Cache(home.cache)
    report = record_report(record, journal, market, factors, halts, cache)
    cache.save()
    state = journal.state
    lost = "exposures, most of the attribution and the survivorship check" + (
        "" if factors else ", and alphas"
    )
    lacks = "" if market else f"The market folder can't be used, so this page lacks {lost}."
    has_twin = record.spec.gate.enabled and bool(record.out_of_sample)
    if not (record.frozen and (has_twin or state.candidates)):
        return History(report, record.synthetic, lacks, problem)
    return History(report, record.synthetic, lacks, problem, *side_by_side(home, record, factors))


def _load(home: Home) -> tuple[Market | None, Factors | None, str]:
    try:
        market = home.load_market()
    except (DecileError, OSError) as error:
        with suppress(DecileError, OSError):
            return None, read_french(home.market_folder), str(error)
        return None, None, str(error)
    return market, market.factors, ""


def _as_far_as_sealed(
    record: TrackRecord, market: Market | None, factors: Factors | None
) -> tuple[Market | None, Factors | None]:
    """A backtest's page sees only what was known on its last day."""
    if record.frozen:
        return market, factors
    last = record.in_sample[0].days()[-1].day
    known = market.as_of(last) if market and market.first_day <= last else None
    return known, factors and factors.through(Month.of(last) - 1)
