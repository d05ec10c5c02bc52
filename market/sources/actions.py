"""Corporate actions, which Alpaca files under the symbol of their day."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec

from config.progress import Progress
from market.rulebook import CorporateAction
from market.sources.action_records import Action, records_of
from market.sources.alpaca import Alpaca
from market.sources.days import RUN_UP, quarters
from market.sources.downloads import read_download, write_download

LOOK_AHEAD = timedelta(days=75)
"""A dividend is listed under the day that it is paid, weeks after the ex-date that we need."""
SETTLED_AFTER = timedelta(days=45)
"""Records come late, so a quarter is asked for again until this long after its end."""
ENDINGS = ("cash_mergers", "stock_mergers", "stock_and_cash_mergers", "redemptions", "worthless_removals")


class Rename(NamedTuple):
    day: date
    old: str
    new: str


class Ending(NamedTuple):
    day: date
    id: str


@dataclass(frozen=True)
class CorporateActions:
    """Each by symbol and sorted by day."""

    records: dict[str, list[CorporateAction]] = field(default_factory=lambda: defaultdict(list))
    endings: dict[str, list[Ending]] = field(default_factory=lambda: defaultdict(list))
    renamed_from: dict[str, list[Rename]] = field(default_factory=lambda: defaultdict(list))
    renamed_to: dict[str, list[Rename]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def of(cls, records: Iterable[tuple[str, Action]], through: date) -> "CorporateActions":
        actions = cls()
        latest = {action.id: (kind, action) for kind, action in records}
        for kind, action in sorted(latest.values(), key=lambda record: record[1].day):
            if action.day <= through:
                actions._add(kind, action)
        return actions

    def symbols(self, symbol: str, day: date) -> Iterator[tuple[date, date, str]]:
        """From, until (exclusive) and symbol, newest first, for the listing that was `symbol` on `day`."""
        until = date.max
        while earlier := [r for r in self.renamed_to.get(symbol, ()) if r.day <= day and r.old != symbol]:
            yield earlier[-1].day, until, symbol
            symbol, until = earlier[-1].old, earlier[-1].day
            day = until - timedelta(1)
        yield date.min, until, symbol

    def followed(self, symbol: str, since: date) -> str | None:
        """What `symbol` has become since then, or None if it has not been renamed."""
        became = None
        while later := [r for r in self.renamed_from.get(became or symbol, ()) if r.day > since]:
            became, since = later[0].new, later[0].day
        return became

    def given_up_after(self, symbol: str, day: date) -> bool:
        """Whether some holder of `symbol` lost it after `day`."""
        return any(event.day > day for event in self.renamed_from.get(symbol, ())) or any(
            event.day > day for event in self.endings.get(symbol, ())
        )

    def _add(self, kind: str, action: Action) -> None:
        if renamed := _renamed(kind, action):
            self.renamed_from[renamed.old].append(renamed)
            self.renamed_to[renamed.new].append(renamed)
        elif kind in ENDINGS and (symbol := action.acquiree_symbol or action.symbol):
            self.endings[symbol].append(Ending(action.day, action.id))
        for record in records_of(kind, action):
            self.records[renamed.new if renamed else record.symbol].append(record)


class _Quarter(msgspec.Struct):
    fetched: date
    actions: dict[str, list[Action]]


def download_actions(alpaca: Alpaca, cache: Path, through: date, progress: Progress) -> CorporateActions:
    def quarter(first: date, last: date) -> _Quarter:
        path = cache / "actions-2" / str(first)
        kept = read_download(path, _Quarter)
        if kept and kept.fetched > last + SETTLED_AFTER:
            return kept
        download = _Quarter(through, alpaca.actions(first, last))
        write_download(path, download)
        return download

    def records(jobs: list[Future[_Quarter]]) -> Iterator[tuple[str, Action]]:
        for job in progress(jobs, "Corporate actions, by quarter"):
            for kind, actions in job.result().actions.items():
                yield from ((kind, action) for action in actions)

    jobs = [alpaca.start(quarter, *span) for span in quarters(RUN_UP, through + LOOK_AHEAD)]
    return CorporateActions.of(records(jobs), through)


def _renamed(kind: str, action: Action) -> Rename | None:
    old, new = action.old_symbol or action.symbol, action.new_symbol
    if old and new and old != new and kind in ("name_changes", "reverse_splits"):
        return Rename(action.day, old, new)
    # A move under a new holding company is booked as a merger of a stock with itself.
    old, new = action.acquiree_symbol, action.acquirer_symbol
    if old and old == new:
        return Rename(action.day, old, old)
    return None
