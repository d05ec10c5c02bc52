"""Alpaca's many types of corporate action, as the rulebook's few. Sync and the paper books both read them here."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from math import isfinite

import msgspec

from market.rulebook import CorporateAction


class Movement(msgspec.Struct, frozen=True, gc=False):
    symbol: str | None = None
    new_rate: float | None = None
    source_rate: float | None = None


class Action(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The fields that we use, of every type of corporate action."""

    id: str
    process_date: date
    ex_date: date | None = None
    effective_date: date | None = None
    symbol: str | None = None
    old_symbol: str | None = None
    new_symbol: str | None = None
    source_symbol: str | None = None
    acquiree_symbol: str | None = None
    acquirer_symbol: str | None = None
    alternate_symbol: str | None = None
    rate: float | None = None
    old_rate: float | None = None
    new_rate: float | None = None
    source_rate: float | None = None
    acquiree_rate: float | None = None
    acquirer_rate: float | None = None
    alternate_rate: float | None = None
    cash_rate: float | None = None
    long_term_rate: float | None = None
    short_term_rate: float | None = None
    stock_movements: tuple[Movement, ...] | None = None
    special: bool | None = None
    currency: str | None = None

    @property
    def day(self) -> date:
        return self.ex_date or self.effective_date or self.process_date


def corporate_actions(pages: Iterable[Mapping[str, object]]) -> list[CorporateAction]:
    """The records in pages of Alpaca's reply: oldest first, and each id once."""
    groups = ((group, rows) for page in pages for group, rows in page.items() if isinstance(rows, list))
    read = ((group, read_action(row)) for group, rows in groups for row in rows)
    latest = {action.id: (group, action) for group, action in read if action}
    found = (record for group, action in latest.values() for record in records_of(group, action))
    return sorted(found, key=lambda record: (record.day, record.symbol, record.key))


def read_action(row: object) -> Action | None:
    """A reply's row, or None if it can't be read. Alpaca writes a missing field as empty text."""
    fields = {key: value for key, value in row.items() if value != ""} if isinstance(row, Mapping) else row
    try:
        return msgspec.convert(fields, Action, strict=False)
    except msgspec.ValidationError:
        return None


def records_of(group: str, action: Action) -> list[CorporateAction]:
    """What a row in the reply's `group` says. Nothing, if it lacks its symbol, its date or its terms."""
    symbol = action.symbol or action.source_symbol or action.acquiree_symbol or action.old_symbol
    if not symbol:
        return []
    blank = CorporateAction(action.day, "merger", symbol=symbol, key=action.id)
    found = [each for each in _entitlements(group, action, blank) if each.amount and action.ex_date]
    found += _exchanges(group, action, blank)
    if group in ("name_changes", "reverse_splits") and action.new_symbol not in (None, symbol):
        found.append(blank._replace(kind="rename", other_symbol=action.new_symbol or ""))
    return found


def _entitlements(group: str, action: Action, blank: CorporateAction) -> Iterator[CorporateAction]:
    rate, child = _ratio(action.rate), action.new_symbol or ""
    match group:
        case "forward_splits" | "reverse_splits":
            yield blank._replace(kind="split", amount=_ratio(action.new_rate, action.old_rate))
        case "stock_dividends":
            yield blank._replace(kind="stock dividend", amount=rate)
        case "cash_dividends" if action.currency in (None, "USD"):
            yield blank._replace(kind="special dividend" if action.special else "dividend", amount=rate)
        case "capital_gains_distributions":
            gains = _ratio(action.long_term_rate) + _ratio(action.short_term_rate)
            yield blank._replace(kind="special dividend", amount=gains)
        case "spin_offs":
            shares = _ratio(action.new_rate, action.source_rate)
            yield blank._replace(kind="spin-off", amount=shares, other_symbol=child)
        case "rights_distributions":
            yield blank._replace(kind="spin-off", amount=rate, other_symbol=child)


def _exchanges(group: str, action: Action, blank: CorporateAction) -> list[CorporateAction]:
    """Cash is for one share given up, whatever the ratio's terms: QGEN's $1.26 came with 35 shares for 36."""
    cash = _ratio(action.cash_rate)
    match group:
        case "cash_mergers" | "redemptions" if _ratio(action.rate):
            return [blank._replace(amount=_ratio(action.rate))]
        case "worthless_removals":
            return [blank]
        case "stock_mergers" | "stock_and_cash_mergers" if cash or group == "stock_mergers":
            stock = [(action.acquirer_symbol, _ratio(action.acquirer_rate, action.acquiree_rate))]
        case "unit_splits":
            stock = [
                (action.new_symbol, _ratio(action.new_rate, action.old_rate)),
                (action.alternate_symbol, _ratio(action.alternate_rate, action.old_rate)),
            ]
        case "reorganizations":
            stock = [(m.symbol, _ratio(m.new_rate, m.source_rate)) for m in action.stock_movements or ()]
        case _:
            return []
    parts = {symbol: shares for symbol, shares in stock if symbol and shares}
    return _exchange(blank, cash, parts) if len(parts) == len(stock) and (cash or parts) else []


def _exchange(blank: CorporateAction, cash: float, parts: dict[str, float]) -> list[CorporateAction]:
    """A merger; or, where the ticker lives on, as under a new holding company, a change to the holding."""
    if blank.symbol not in parts:
        return [blank._replace(amount=cash, stock=tuple(parts.items()))]
    own = parts.pop(blank.symbol)
    found = [blank._replace(kind="share exchange", amount=own)] if own != 1 else []
    found += [blank._replace(kind="capital return", amount=cash)] if cash else []
    return found + [
        blank._replace(kind="spin-off", amount=n, other_symbol=child) for child, n in parts.items()
    ]


def _ratio(above: float | None, below: float | None = 1.0) -> float:
    """0 unless both are positive numbers."""
    ratio = above / below if above and below and below > 0 else 0.0
    return ratio if ratio > 0 and isfinite(ratio) else 0.0
