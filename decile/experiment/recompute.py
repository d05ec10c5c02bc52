"""Working recorded months out again from today's data. A difference is reported, and trips nothing."""

from collections.abc import Iterator
from datetime import date

from msgspec import Struct

from config.months import Month
from config.progress import Progress, silent
from config.spec import METHOD_VERSION
from decile.analytics import history
from decile.engine.refits import Refits
from decile.experiment.choice_history import ChoiceHistory
from decile.home import Home
from execution.broker import Restrictions
from market.arrays import as_date, count_through
from market.view import Market
from state import events as ev
from state.entitlements import Booked, Entitlements
from state.journal import Journal
from state.records import Gate
from state.seal import frozen_spec
from strategy.forecaster import Forecaster
from strategy.gate import net_alpha


class Drift(Struct, frozen=True):
    month: Month
    changes: list[str]


class Recomputed(Struct, frozen=True):
    """How many months were worked out again, those that differ, and how many are of an earlier method."""

    months: int
    drift: list[Drift]
    earlier_method: int


def recompute(home: Home, journal: Journal, progress: Progress = silent) -> Recomputed:
    """The current experiment, with no cache. Months of an earlier method can't be made again, and stand."""
    frozen = journal.state.frozen
    if frozen is None:
        return Recomputed(0, [], 0)
    choices = ChoiceHistory.for_experiment(journal.state, frozen.experiment)
    market = choices.apply_kinds(home.load_market(), home.clock.now())
    forecaster = Forecaster(market, frozen_spec(frozen), tolerates=True)
    recorded, fresh = (Refits(forecaster, journal, frozen.experiment) for _ in range(2))
    ours = [month for month, refit in recorded.summaries.items() if refit.method_version == METHOD_VERSION]
    fresh.summaries = {month: refit for month, refit in fresh.summaries.items() if month not in ours}
    if ours:
        fresh.extend(min(max(ours), Month.of(forecaster.market.last_day) + 1), progress)
    segments = history.in_sample(journal, frozen.experiment) + history.out_of_sample(
        journal, frozen.experiment
    )
    gates = {decided.month: decided.gate for decided in history.events_of(segments, ev.Decided)}
    changes = {month: list(_changes(month, recorded, fresh, gates.get(month))) for month in ours}
    for segment in (each for each in segments if each.source != ev.PAPER):
        for day, change in _unbooked_actions(segment, forecaster.market):
            changes.get(Month.of(day), []).append(change)
    drift = [Drift(month, found) for month, found in changes.items() if found]
    return Recomputed(len(changes), drift, len(recorded.summaries) - len(ours))


def _unbooked_actions(segment: history.Segment, market: Market) -> Iterator[tuple[date, str]]:
    """The days on which a simulated holding's split, payout or delisting in the folder is not what its books have."""
    marks, prices, ids = segment.of(ev.Marked), market.prices, market.securities.ids
    if not marks:
        return
    book = Entitlements()
    for fill in segment.fills():
        book.moves[fill.id].append((fill.day, fill.quantity))
    for event in segment.of(ev.Adjusted):
        for adjustment in event.adjustments:
            book.adjust(adjustment, event.day)
    terms = {(id_, day): (1.0, 0.0) for id_, days in book.booked.items() for day in days}
    span = count_through(prices.days, marks[0].day), count_through(prices.days, marks[-1].day)
    for row, column, split, payout, _ in prices.actions.between(*span):
        if ids[column] in book.moves:
            terms[ids[column], as_date(prices.days[row])] = split, payout
    for (id_, day), (split, payout) in sorted(terms.items()):
        held = sum(shares for moved, shares in book.moves[id_] if moved < day)
        booked = book.booked.get(id_, {}).get(day, Booked())
        if (
            max(abs(held * (split - 1) - booked.exact_shares), abs(held * split * payout - booked.payout))
            > 0.01
        ):
            yield day, f"the split or payout of {market.securities.symbol(id_)} on {day} is not as booked"
    for index, column in enumerate(prices.delistings.column.tolist()):
        if closure := book.closures.get(ids[column]):
            value = prices.delistings.get_exit_value(index).get_worse_value(closure.shares)
            if abs(closure.shares * (value - closure.price)) > 0.01:
                yield (
                    closure.day,
                    f"the delisting value of {market.securities.symbols[column]} is not as booked",
                )


def _changes(month: Month, recorded: Refits, fresh: Refits, gate: Gate | None) -> Iterator[str]:
    if month not in fresh.summaries:
        yield "today's data no longer covers it"
        return
    if recorded.summaries[month].data_fingerprint != fresh.summaries[month].data_fingerprint:
        yield "the inputs differ"
    before, after = (refits.decide(month, {}, Restrictions()) for refits in (recorded, fresh))
    if moved := sum(weight * after.targets.get(id_, 0) <= 0 for id_, weight in before.targets.items()):
        yield f"{moved} of {len(before.targets)} targets differ"
    if gate is None or gate.alpha is None:
        return
    alpha, se = after.gate.alpha, after.gate.se
    if alpha is None or se is None:
        yield "the alpha can no longer be measured"
    elif abs(alpha - gate.alpha) > 1e-9:
        yield f"alpha was {gate.alpha:.4%}, and is {alpha:.4%}"
        clears = net_alpha(alpha, se, gate.cost, fresh.forecaster.spec.gate) > 0
        if gate.cause in ("cleared", "cost") and clears != gate.open:
            yield f"the gate would now be {'open' if clears else 'shut'}"
