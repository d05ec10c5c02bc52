"""Reading an account's past out of the ledger."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from math import prod
from typing import TypeVar

from config.months import Month
from state import events as ev
from state.journal import Journal
from state.portfolio import Portfolio

E = TypeVar("E", bound=ev.Event)


@dataclass(frozen=True)
class Day:
    day: date
    source: str
    returned: float
    mark: ev.Marked
    book: Month | None
    """The month whose targets the account held during the day. None in cash, or if no rebalance bought them."""
    unconfirmed: float
    """The signed dollars of the day's profit that are unconfirmed distributions of unknown value."""

    @property
    def invested(self) -> bool:
        return bool(self.book or self.mark.long or self.mark.short or self.returned)


@dataclass
class Segment:
    """A run of one account's events, and the equity with which it starts."""

    stream: str
    opening_equity: float
    events: list[ev.Event] = field(default_factory=list)
    book_by_day: Mapping[date, Month | None] = field(default_factory=dict)
    unconfirmed_by_day: Mapping[date, float] = field(default_factory=dict)
    """Both maps are computed on the whole stream, since they depend on events outside the segment."""

    @property
    def source(self) -> str:
        return ev.source_of(self.stream)

    def of(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def days(self) -> list[Day]:
        days, before = [], self.opening_equity
        for mark in {mark.day: mark for mark in self.of(ev.Marked)}.values():
            # An account that has lost everything has nothing left to earn a return on.
            returned = max(mark.equity, 0) / before - 1 if before > 0 else 0.0
            book, unconfirmed = self.book_by_day.get(mark.day), self.unconfirmed_by_day.get(mark.day, 0.0)
            days.append(Day(mark.day, self.source, returned, mark, book, unconfirmed))
            before = mark.equity
        return days

    def slice_days(self, first: date, last: date) -> "Segment":
        """Return the events that the marks from `first` to `last` show, with the equity before them."""
        start, stop, opening_equity = 0, 0, self.opening_equity
        for index, event in enumerate(self.events):
            if isinstance(event, ev.Marked) and event.day <= last:
                stop = index + 1
                if event.day < first:
                    start, opening_equity = stop, event.equity
        return replace(self, opening_equity=opening_equity, events=self.events[start:stop])

    def fills(self) -> list[ev.Fill]:
        return [fill for reported in self.of(ev.Reported) for fill in reported.fills]


def in_sample(journal: Journal, experiment: int) -> list[Segment]:
    return stream_of(journal, ev.backtest_stream(experiment))


def out_of_sample(journal: Journal, experiment: int) -> list[Segment]:
    """The experiment's replay, and then the paper account for as long as it traded this experiment."""
    segments = stream_of(journal, ev.replay_stream(experiment))
    for paper in stream_of(journal, ev.PAPER):
        equity, current = paper.opening_equity, None
        for event in paper.events:
            if isinstance(event, ev.TookOver):
                current = (
                    replace(paper, opening_equity=equity, events=[])
                    if event.experiment == experiment
                    else None
                )
                segments += [current] if current else []
            elif isinstance(event, ev.Marked):
                equity = event.equity
            if current:
                current.events.append(event)
    return segments


def chained_days(segments: Sequence[Segment]) -> list[Day]:
    return [day for segment in segments for day in segment.days()]


def slice_segments(segments: Iterable[Segment], first: date, last: date) -> list[Segment]:
    """Slice each segment to the days from `first` to `last`, and drop those with no mark in that range."""
    return [part for segment in segments if (part := segment.slice_days(first, last)).events]


def group_by_month(days: Iterable[Day]) -> dict[Month, list[Day]]:
    days_by_month = defaultdict(list)
    for day in days:
        days_by_month[Month.of(day.day)].append(day)
    return dict(days_by_month)


def get_last_book(days: Sequence[Day]) -> Month | None:
    """Return the month whose targets were last held in `days`, even if they were closed before the end."""
    return next((day.book for day in reversed(days) if day.book), None)


def sum_unconfirmed(days: Iterable[Day]) -> float:
    return round(sum((day.unconfirmed for day in days), 0.0), 2)


def sum_equity_unconfirmed(journal: Journal) -> float:
    """Return the unconfirmed dollars in the equity of the account that trades, or 0 if there is none."""
    account = journal.state.account
    return sum_unconfirmed(chained_days(stream_of(journal, account.stream))) if account else 0.0


def by_month(days: Sequence[Day]) -> dict[Month, float]:
    return {
        month: prod(1 + day.returned for day in group) - 1 for month, group in group_by_month(days).items()
    }


def events_of(segments: Iterable[Segment], kind: type[E]) -> list[E]:
    return [event for segment in segments for event in segment.of(kind)]


def is_forward(month: Month, source: str, frozen: ev.Frozen | None) -> bool:
    """Whether a month is a forward test: on paper, or begun after its strategy was frozen."""
    if frozen is None or source == "backtest":
        return False
    return source == ev.PAPER or month.first_day > (frozen.forward_after or frozen.day)


def find_forward_start(days: Iterable[Day], frozen: ev.Frozen | None) -> date | None:
    """Return the first day of the first forward month in `days`, or None if there is none."""
    for day in days:
        if is_forward(month := Month.of(day.day), day.source, frozen):
            return month.first_day
    return None


def split_replay(segment: Segment, frozen: ev.Frozen | None) -> dict[str, Segment]:
    """Split a simulated segment into its `hindsight` and `forward` months. Empty if it has no forward month."""
    start = find_forward_start(segment.days(), frozen) if segment.source != ev.PAPER else None
    if start is None:
        return {}
    parts = {
        "hindsight": segment.slice_days(date.min, start - timedelta(days=1)),
        "forward": segment.slice_days(start, date.max),
    }
    return {name: part for name, part in parts.items() if part.events}


def stream_of(journal: Journal, stream: str) -> list[Segment]:
    """A whole stream as one segment, or none if its account never opened."""
    account = journal.state.accounts.get(stream)
    if account is None:
        return []
    events = order_fills_by_mark(journal.events(stream))
    return [Segment(stream, account.opened.cash, events, _find_books(events), _find_unconfirmed(events))]


def order_fills_by_mark(events: Iterable[ev.Event]) -> list[ev.Event]:
    """Move each fill that a mark excludes to just after that mark, so that a mark follows only what it includes."""
    ordered_events: list[ev.Event] = []
    start_index = 0
    for event in events:
        ordered_events.append(event)
        if not isinstance(event, ev.Marked):
            continue
        later_fills = []
        for index in range(start_index, len(ordered_events)) if event.excludes_later_fills else ():
            if isinstance(reported := ordered_events[index], ev.Reported):
                later_fills += [fill for fill in reported.fills if fill.day > event.day]
                included_fills = [fill for fill in reported.fills if fill.day <= event.day]
                ordered_events[index] = ev.Reported(reported.updates, included_fills)
        start_index = len(ordered_events)
        if later_fills:
            ordered_events.append(ev.Reported([], later_fills))
    return ordered_events


def _find_books(events: Iterable[ev.Event]) -> dict[date, Month | None]:
    """Map each marked day to the month whose targets were held at its close, or at the close before it."""
    book_by_day: dict[date, Month | None] = {}
    book = planned = None
    for event in events:
        if isinstance(event, ev.Planned):
            planned = Month.parse(event.plan) if event.purpose == "rebalance" else None
        elif isinstance(event, ev.Reported) and event.fills:
            book = planned or book
        elif isinstance(event, ev.Marked):
            book_by_day[event.day] = book or book_by_day.get(event.day)
            if not (event.long or event.short):
                book = None
    return book_by_day


def _find_unconfirmed(events: Iterable[ev.Event]) -> dict[date, float]:
    """Map marked days to the dollars first shown on them that are still unconfirmed.

    A confirmation or a correction has its distribution's id and day, and so cancels it on the original mark.
    """
    amounts: defaultdict[tuple[str, date], float] = defaultdict(float)
    mark_days: dict[tuple[str, date], date] = {}
    unmarked = []
    for event in events:
        if isinstance(event, ev.Adjusted):
            for adjustment in event.adjustments:
                if adjustment.kind in ("dividend", "distribution"):
                    amounts[adjustment.id, event.day] += adjustment.unconfirmed
                    unmarked.append((adjustment.id, event.day))
        elif isinstance(event, ev.Marked):
            while unmarked:
                mark_days.setdefault(unmarked.pop(), event.day)
    unconfirmed_by_day: defaultdict[date, float] = defaultdict(float)
    for key, day in mark_days.items():
        unconfirmed_by_day[day] += amounts[key]
    return dict(unconfirmed_by_day)


def holdings(
    events: Iterable[ev.Event], portfolio: Portfolio | None = None
) -> Iterator[tuple[ev.Marked, dict[str, float]]]:
    """Each mark with the signed dollars then in each holding, as `portfolio` follows the events."""
    portfolio = portfolio or Portfolio(0.0)
    for event in events:
        if isinstance(event, ev.Reported):
            for fill in event.fills:
                portfolio.fill(fill)
        elif isinstance(event, ev.Adjusted):
            for adjustment in event.adjustments:
                portfolio.adjust(adjustment)
        elif isinstance(event, ev.Marked):
            portfolio.mark(event)
            yield event, portfolio.values()
