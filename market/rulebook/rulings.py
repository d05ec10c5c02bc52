"""The rulings on one listing's history."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import exp, log

import numpy as np

from config.formats import dollars
from market.rulebook.actions import CASH_KINDS, SHARE_KINDS, CorporateAction, Finding, Ruling
from market.rulebook.day import NEGLIGIBLE_YIELD, RecordDay
from market.rulebook.history import FAR_FROM, FirstClose, History
from market.rulebook.ratios import SMALLEST_SPLIT, common_split, looks_like_split

WAIT_DAYS = 5
"""The trading days by which a record can miss its move, and for which a split-like gain waits for one."""

SPLIT_LIKE_FROM = log(1.44)
SPLIT_LIKE_DEVIATIONS = 8
COUNT_NEAR, COUNT_EXACT = 0.02, 0.001
"""How closely a change in the share count must match a split's ratio. Where an offering could explain it,
as on a day of news or under 2 for 1, the match must be exact."""
COUNT_JUMP = log(SMALLEST_SPLIT) - COUNT_EXACT


def rule(
    history: History, records: Iterable[CorporateAction], first_close: FirstClose = lambda symbol, day: None
) -> list[Ruling]:
    """A ruling for each bar with a record or a split-like move, oldest first.

    A record of a day with no trade goes to the next bar. Mergers and renames are passed over.
    `first_close` prices what is spun off.
    """
    docket = _Docket(history)
    for record in records:
        if record.kind == "spin-off":
            record = record._replace(other_close=first_close(record.other_symbol, record.day))
        docket.file(record)
    docket.redate_misfits()
    docket.add_counted_splits()
    rulings = {bar: docket.ruling(bar) for bar, filed in docket.records.items() if filed}
    for bar in np.flatnonzero(np.abs(history.moves) > SPLIT_LIKE_FROM).tolist():
        if docket.is_unexplained(bar) and (split_like := _split_like(history, bar, rulings.get(bar))):
            rulings[bar] = split_like
    return [rulings[bar] for bar in sorted(rulings)]


def _split_like(history: History, bar: int, plain: Ruling | None) -> Ruling | None:
    """The move stands, but a record may yet come for it."""
    previous, close = history.close[bar - 1 : bar + 1].tolist()
    if not looks_like_split(previous / close) or history.traded_heavily(bar):
        return None
    if abs(history.moves[bar]) < min(SPLIT_LIKE_DEVIATIONS * history.range_before(bar).deviation, log(3)):
        return None
    detail = (
        f"it went from {dollars(previous, 2)} to {dollars(close, 2)} with no record and no unusual trading"
    )
    return (plain or Ruling(history.day(bar), close))._replace(
        finding="split-like move", detail=detail, is_plain=True
    )


class _Docket:
    """A history's records by bar, each on the day that the price shows it."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.records: dict[int, list[CorporateAction]] = defaultdict(list)
        self._days: dict[tuple[int, tuple[CorporateAction, ...]], RecordDay] = {}
        self._remarks: dict[int, tuple[Finding, str]] = {}

    def file(self, record: CorporateAction) -> None:
        """A confirmed record replaces the source's of its own sort."""
        bar = self._history.bar_from(record.day)
        if record.kind in ("merger", "rename") or not 0 < bar < len(self._history):
            return
        filed = [*self.records[bar], record]
        confirmed = {each.kind in SHARE_KINDS for each in filed if each.confirmed}
        kept = (each for each in filed if each.confirmed or (each.kind in SHARE_KINDS) not in confirmed)
        self.records[bar] = sorted(kept, key=lambda each: (each.kind, each.amount))

    def ruling(self, bar: int) -> Ruling:
        history, records = self._history, self.records[bar]
        if len(records) == 1 and self._is_negligible(bar, records[0]):
            return Ruling(
                history.day(bar), float(history.close[bar]), payout=records[0].amount, is_plain=True
            )
        ruling = self._day(bar, records).ruling()
        if bar in self._remarks and ruling.finding is None:
            return ruling._replace(finding=self._remarks[bar][0], detail=self._remarks[bar][1])
        return ruling

    def is_unexplained(self, bar: int) -> bool:
        return not self._material(bar)

    def redate_misfits(self) -> None:
        """Move records that their own day's price denies to a nearby day whose price shows them."""
        for bar in sorted(self.records):
            material = self._material(bar)
            if not material or any(record.confirmed for record in material):
                continue
            filed = self._day(bar, material)
            if abs(filed.usual.move) <= max(filed.range.far, abs(filed.raw_move)):
                continue
            if (shown := self._showing(bar, material)) is not None:
                self.records[shown] += material
                self.records[bar] = [record for record in self.records[bar] if record not in material]
                told = f"{' and '.join(map(str, material))}, filed for {material[0].day}, shows on this day"
                self._remarks[shown] = "redated record", told

    def add_counted_splits(self) -> None:
        """A split with no record counts where both the share count and the price show it."""
        history = self._history
        for bar in np.flatnonzero(np.abs(np.log(history.count_ratios)) > COUNT_JUMP).tolist():
            count_ratio = history.count_ratios[bar]
            ratio = common_split(count_ratio, COUNT_NEAR)
            nearby = (record for near in self._near(bar) for record in self.records.get(near, ()))
            if ratio is None or any(record.kind in SHARE_KINDS for record in nearby):
                continue
            split = CorporateAction(history.day(bar), "split", ratio)
            halves_the_move = abs(history.moves[bar] + log(ratio)) < abs(history.moves[bar]) / 2
            shown = bar if halves_the_move and self.is_unexplained(bar) else self._showing(bar, [split])
            if shown is None:
                continue
            may_be_an_offering = 0.5 < ratio < 2 or history.traded_heavily(shown)
            if may_be_an_offering and abs(count_ratio / ratio - 1) > COUNT_EXACT:
                continue
            self.records[shown].append(split._replace(confirmed=True))
            moved = f"the price moved by {exp(history.moves[shown]) - 1:+.1%}"
            self._remarks[shown] = "unrecorded split", f"the share count shows {split}, and {moved}"

    def _showing(self, bar: int, records: list[CorporateAction]) -> int | None:
        """The nearest bar with an unexplained move that these records all but remove."""
        for near in self._near(bar):
            if abs(self._history.moves[near]) > FAR_FROM and self.is_unexplained(near):
                day = self._day(near, records)
                left = min(day.range.inside, abs(day.raw_move) / 4)
                if abs(day.raw_move) > day.range.far and abs(day.usual.move) <= left:
                    return near
        return None

    def _day(self, bar: int, records: list[CorporateAction]) -> RecordDay:
        key = bar, tuple(records)
        if key not in self._days:
            self._days[key] = RecordDay(self._history, *key)
        return self._days[key]

    def _near(self, bar: int) -> Iterator[int]:
        bars = range(max(1, bar - WAIT_DAYS), min(len(self._history), bar + WAIT_DAYS + 1))
        return iter(sorted(bars, key=lambda near: abs(near - bar)))

    def _material(self, bar: int) -> list[CorporateAction]:
        return [record for record in self.records.get(bar, ()) if not self._is_negligible(bar, record)]

    def _is_negligible(self, bar: int, record: CorporateAction) -> bool:
        is_small = record.amount < NEGLIGIBLE_YIELD * self._history.close[bar]
        return record.kind in CASH_KINDS and is_small and not record.confirmed
