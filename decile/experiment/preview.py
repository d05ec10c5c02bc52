"""The account that will make a month's decision, as it will stand then. Nothing is recorded."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

from config.clock import new_york_day
from config.months import Month
from config.spec import CUTOFF
from decile.analytics import history
from decile.engine.choices import ChoiceTimeline
from decile.engine.refits import Refits
from decile.engine.replay import Replay
from decile.experiment.choice_history import ChoiceHistory, get_decision_day
from decile.experiment.restricted import read_restricted
from decile.home import Home
from execution.brokers import SIMULATED
from execution.calendar import LAST_REBALANCE_DAY
from market.arrays import count_through
from market.calendar import get_effective_day, trading_days
from market.view import Market
from state import events as ev
from state.account import Account
from state.choice_log import ChoiceEntry
from state.fold import State
from state.journal import Journal
from state.records import Restriction
from state.seal import frozen_spec, require_experiment


@dataclass(frozen=True)
class AccountPreview:
    source: str | None
    """`replayed` or `paper`. None in sample, where no account has yet to decide."""
    day: date
    """Of the decision."""
    restricted: Sequence[Restriction]
    held: Mapping[str, float] = field(default_factory=dict)
    """Signed dollars by id."""
    price_exceptions: Collection[str] = ()


def preview_account(home: Home, journal: Journal, refits: Refits, month: Month) -> AccountPreview:
    """For a `month` of the current experiment that has no recorded decision, from the cutoff's month on."""
    state, now, rows = journal.state, home.clock.now(), read_restricted(home)
    number, day = require_experiment(state).experiment, get_decision_day(month)
    pending = ChoiceEntry(now, ev.RestrictionsChanged(new_york_day(now), rows))
    timeline = ChoiceHistory.for_experiment(state, number).build_timeline(home.settings, pending)
    on_paper = _is_paper_month(home, state, refits.market, month)
    source, account = (ev.PAPER, state.paper) if on_paper else ("replayed", state.replay)
    if account and account.cycle.has_settled(month):  # It was missed.
        held = get_held_before(journal.events(account.stream), month)
        return AccountPreview(source, day, timeline.get_choices(day).restricted, held)
    if on_paper:
        day = max(day, new_york_day(now)) if Month.of(new_york_day(now)) == month else day
        if account is None:
            return AccountPreview(source, day, rows)
        held = _revalue_holdings(account, refits.market.before(month))
        return AccountPreview(source, day, rows, held, account.price_exceptions)
    account = _replay_through(home, account, refits, timeline, (month - 1).last_day)
    if account is None:
        return AccountPreview(source, day, timeline.get_choices(day).restricted)
    rows_in_force = timeline.get_choices(day).restricted
    return AccountPreview(source, day, rows_in_force, account.portfolio.values(), account.price_exceptions)


def get_held_before(events: Sequence[ev.Event], month: Month) -> Mapping[str, float]:
    """An account's signed dollars by id at its last mark before `month`."""
    held: Mapping[str, float] = {}
    for mark, values in history.holdings(events):
        if mark.day < month.first_day:
            held = values
    return held


def _is_paper_month(home: Home, state: State, market: Market, month: Month) -> bool:
    """Before the handover, the paper account takes a month that is undecided and whose window has not passed.

    The window has passed only if the prices confirm it, since trading follows the broker's clock and not this host's.
    """
    mark = state.replay.mark if state.replay else None
    if mark and month <= Month.of(mark.day):
        return False
    if state.taken_over:
        return True
    if state.paper is None and home.settings.broker.kind == SIMULATED:
        return False
    last_day = trading_days(month.first_day, month.last_day)[LAST_REBALANCE_DAY - 1]
    has_passed = last_day < get_effective_day(home.clock.now()) and last_day <= market.last_day
    return not has_passed and (state.last_month_taken is None or state.last_month_taken < month)


def _replay_through(
    home: Home, account: Account | None, refits: Refits, timeline: ChoiceTimeline, last_day: date
) -> Account | None:
    """The replayed account after `last_day`. The days that are outstanding are replayed in a discarded batch."""
    if account and account.mark and not refits.market.days(account.mark.day + timedelta(days=1), last_day):
        return account
    journal = home.journal()
    frozen, account = require_experiment(journal.state), journal.state.replay
    first_day = account.mark.day + timedelta(days=1) if account and account.mark else CUTOFF
    stream, settings = ev.replay_stream(frozen.experiment), frozen_spec(frozen, home.settings)
    with journal.batch():
        replay = Replay(journal, stream, frozen.experiment, settings, refits.market, timeline)
        replay.run(refits, first_day, last_day)
        account = replay.account
        journal.discard()
    return account


def _revalue_holdings(account: Account, view: Market) -> dict[str, float]:
    """The holdings at the last close in `view`, which the daemon marks before it decides."""
    portfolio, prices = account.portfolio, view.prices
    if account.mark is None or account.as_of > view.last_day or account.mark.day == view.last_day:
        return portfolio.values()
    ids, columns = view.securities.find(portfolio.positions.keys() - account.price_exceptions.keys())
    closes = {
        id_: close for id_, close in zip(ids, prices.close[-1, columns].tolist(), strict=True) if close > 0
    }
    for _, column, split, *_ in prices.actions.between(
        count_through(prices.days, account.as_of), len(prices.days)
    ):
        if (id_ := view.securities.ids[column]) in closes:
            closes[id_] *= split
    return portfolio.values(closes)
