"""From a company's XBRL facts to its fiscal years, quarters and share counts, each as of the day it was filed.

Every filing's copy of a figure is kept by the SEC, so a replay of the filings in order gives what was
known when. A row's `fy`, `fp` and `frame` describe the filing or the latest copy, and are never used.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from functools import partial
from itertools import chain
from math import isclose
from typing import Any, NamedTuple

import msgspec

ANNUAL_FORMS = ("10-K", "10-K/A", "10-KT", "10-KT/A")
QUARTERLY_FORMS = ("10-Q", "10-Q/A", "10-QT", "10-QT/A")
DOMESTIC_FORMS = ANNUAL_FORMS + QUARTERLY_FORMS
FOREIGN_FORMS = ("20-F", "20-F/A", "40-F", "40-F/A")
YEAR_DAYS = range(350, 381)
"""Years of 52 and 53 weeks included."""
QUARTER_DAYS = range(75, 125)
SAME_PERIOD_END_DAYS = 7
"""Filings can give one quarter both its calendar end and the end of its last week."""
RECAST_TOLERANCE = 0.02
"""A filing that changes an earlier period's revenue by more than this fraction reports on a new basis."""

# Of these, the first that was reported wins.
EQUITY = ("StockholdersEquity", "StockholdersEquityIncludingPortionAttributableToNoncontrollingInterest")
CASH = (
    "CashAndCashEquivalentsAtCarryingValue",
    "CashCashEquivalentsRestrictedCashAndRestrictedCashEquivalents",
    "CashAndDueFromBanks",
    "Cash",
)
NET_INCOME = ("NetIncomeLoss", "NetIncomeLossAvailableToCommonStockholdersBasic", "ProfitLoss")
# Firms use any of these for the total or for a part of it, so the largest wins. An inner tuple is a sum.
REVENUE = (
    ("Revenues",),
    ("RevenueFromContractWithCustomerExcludingAssessedTax",),
    ("RevenuesNetOfInterestExpense",),
    ("RegulatedAndUnregulatedOperatingRevenue",),
    ("SalesRevenueNet",),
    ("SalesRevenueGoodsNet", "SalesRevenueServicesNet"),
)
REVENUE_WITH_TAX = "RevenueFromContractWithCustomerIncludingAssessedTax"
COST = (
    ("CostOfRevenue",),
    ("CostOfGoodsAndServicesSold",),
    ("CostOfGoodsAndServiceExcludingDepreciationDepletionAndAmortization",),
    ("CostOfGoodsSold", "CostOfServices"),
)
MIN_COST_SHARE = 0.01
"""A smaller cost, as a share of revenue, is a footnote's and not the cost of sales."""
FURTHER_FLOWS = {
    "operating_income": ("OperatingIncomeLoss",),
    "operating_cash_flow": (
        "NetCashProvidedByUsedInOperatingActivities",
        "NetCashProvidedByUsedInOperatingActivitiesContinuingOperations",
    ),
    "capital_spending": ("PaymentsToAcquirePropertyPlantAndEquipment", "PaymentsToAcquireProductiveAssets"),
    "research": (
        "ResearchAndDevelopmentExpense",
        "ResearchAndDevelopmentExpenseExcludingAcquiredInProcessCost",
    ),
    "buybacks": ("PaymentsForRepurchaseOfCommonStock",),
}
FURTHER_BALANCES = {
    "inventory": ("InventoryNet",),
    "receivables": ("AccountsReceivableNetCurrent", "ReceivablesNetCurrent"),
    "current_assets": ("AssetsCurrent",),
    "current_liabilities": ("LiabilitiesCurrent",),
    "fixed_assets": (
        "PropertyPlantAndEquipmentNet",
        "PropertyPlantAndEquipmentAndFinanceLeaseRightOfUseAssetAfterAccumulatedDepreciationAndAmortization",
    ),
    "long_term_debt": (
        "LongTermDebtNoncurrent",
        "LongTermDebtAndCapitalLeaseObligations",
        "LongTermDebt",
        # A company with one kind of debt may report no total.
        "ConvertibleDebtNoncurrent",
        "ConvertibleLongTermNotesPayable",
        "SeniorLongTermNotes",
        "LongTermNotesPayable",
    ),
}
FURTHER = FURTHER_FLOWS | FURTHER_BALANCES

BALANCES = ("Assets", *EQUITY, *CASH, *chain(*FURTHER_BALANCES.values()))
FLOWS = (*NET_INCOME, "GrossProfit", REVENUE_WITH_TAX, *(tag for parts in REVENUE + COST for tag in parts))

YEARLY = (*BALANCES, *FLOWS, *chain(*FURTHER_FLOWS.values()))
COVER, FLOAT = "EntityCommonStockSharesOutstanding", "EntityPublicFloat"
BALANCE_SHEET = "CommonStockSharesOutstanding"
BASIC = "WeightedAverageNumberOfSharesOutstandingBasic"
DILUTED = "WeightedAverageNumberOfDilutedSharesOutstanding"


class Year(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A fiscal year as it stood after a filing, in dollars."""

    period_end: date
    filed: date
    assets: float | None
    equity: float | None
    cash: float | None
    revenue: float | None
    gross_profit: float | None
    net_income: float | None
    further: tuple[float | None, ...]
    """In the order of `FURTHER`."""


class Quarter(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A fiscal quarter as it was first reported, in dollars."""

    period_end: date
    filed: date
    assets: float | None
    equity: float | None
    revenue: float | None
    net_income: float | None


class Figure(msgspec.Struct, frozen=True, array_like=True, gc=False):
    day: date
    value: float


class Counts(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What one day's filings say about the number of shares."""

    filed: date
    cover: Figure | None = None
    balance_sheet: Figure | None = None
    weighted: Figure | None = None
    public_float: Figure | None = None
    """In dollars."""


class Facts(msgspec.Struct, frozen=True):
    years: list[Year] = []
    quarters: list[Quarter] = []
    counts: list[Counts] = []
    first_report: date | None = None
    last_report: date | None = None
    foreign: bool = False
    """The last report was a foreign issuer's."""


class _Row(msgspec.Struct, gc=False):
    end: date
    filed: date
    val: float | None = None
    form: str | None = None
    start: date | None = None


class _Totals(NamedTuple):
    """Of one span, as last filed."""

    revenue: float | None
    net_income: float | None
    filed: date


class _Tag(msgspec.Struct):
    units: dict[str, list[_Row]] = {}


def _taxonomy(*tags: str) -> Any:
    """Naming the tags lets the decoder skip the hundreds of others."""
    return msgspec.defstruct("Taxonomy", [(tag, _Tag, msgspec.field(default_factory=_Tag)) for tag in tags])


_TAXONOMIES = {
    "dei": _taxonomy(COVER, FLOAT),
    "us-gaap": _taxonomy(*YEARLY, BALANCE_SHEET, BASIC, DILUTED),
    "ifrs-full": _taxonomy("Equity"),
}


class CompanyFacts(msgspec.Struct):
    """The SEC's reply."""

    facts: dict[str, msgspec.Raw] = {}


def extract_facts(reply: CompanyFacts) -> Facts:
    """Raises `msgspec.ValidationError` where a tag that we use is malformed."""
    tags: dict[str, _Tag] = {}
    for name in _TAXONOMIES.keys() & reply.facts.keys():
        tags |= msgspec.structs.asdict(msgspec.json.decode(reply.facts[name], type=_TAXONOMIES[name]))
    reports = {
        row.filed: row.form in FOREIGN_FORMS
        for tag in tags.values()
        for rows in tag.units.values()
        for row in rows
        if row.form in DOMESTIC_FORMS or row.form in FOREIGN_FORMS
    }
    if not reports:
        return Facts()
    return Facts(
        list(_years(tags)),
        list(_quarters(tags)),
        _counts(tags),
        min(reports),
        max(reports),
        reports[max(reports)],
    )


def _rows(
    tags: Mapping[str, _Tag], name: str, unit: str, forms: tuple[str, ...]
) -> Iterator[tuple[_Row, float]]:
    """Proxy statements and prospectuses carry facts too, often in other scales; `forms` leaves them out."""
    for row in tags[name].units.get(unit, ()) if name in tags else ():
        if row.val is not None and row.form in forms and row.end <= row.filed:
            yield row, row.val


def _years(tags: Mapping[str, _Tag]) -> Iterator[Year]:
    """Annual reports bring in years. Quarterly ones restate balances, and a recast in an 8-K fills gaps."""
    annual, quarterly = (
        _filings(tags, YEARLY, ANNUAL_FORMS),
        _filings(tags, BALANCES, QUARTERLY_FORMS),
    )
    recast = _filings(tags, YEARLY, ("8-K",))
    known: dict[date, dict[str, float]] = {}
    written: dict[date, tuple[Any, ...]] = {}
    for filed in sorted({*annual, *quarterly, *recast}):
        for end in _year_ends(annual[filed]) if filed in annual else ():
            known.setdefault(end, {})
        for end in sorted(known.keys() & {*annual[filed], *quarterly[filed], *recast[filed]}):
            gaps, values = recast[filed][end], quarterly[filed][end] | annual[filed][end]
            known[end] = gaps | _sales(gaps) | known[end] | values | _sales(values)
            if written.get(end) != (figures := _figures(known[end])):
                written[end] = figures
                yield Year(end, filed, *figures)


def _filings(
    tags: Mapping[str, _Tag], names: tuple[str, ...], forms: tuple[str, ...]
) -> dict[date, dict[date, dict[str, float]]]:
    """Balances and whole years' flows, by filing day, period end and tag."""
    filings: dict[date, dict[date, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for name in names:
        for row, value in _rows(tags, name, "USD", forms):
            if name in BALANCES or (row.start and (row.end - row.start).days in YEAR_DAYS):
                filings[row.filed][row.end][name] = value
    return filings


def _year_ends(periods: Mapping[date, Mapping[str, float]]) -> set[date]:
    """Balances are also given for days that end no year, such as that of an acquisition."""
    ends = [end for end, values in periods.items() if not values.keys().isdisjoint(FLOWS)]
    return {max(ends or periods), *(end for end in ends if "Assets" in periods[end])}


def _sales(values: Mapping[str, float]) -> dict[str, float]:
    """Chosen within one filing, so that a restated total is never set against an older one."""
    revenue, cost = _largest(values, REVENUE), _largest(values, COST)
    revenue = values.get(REVENUE_WITH_TAX) if revenue is None else revenue
    found = {"revenue": revenue, "cost": cost, "gross": values.get("GrossProfit", _less(revenue, cost))}
    return {name: value for name, value in found.items() if value is not None}


def _less(revenue: float | None, cost: float | None) -> float | None:
    return revenue - cost if revenue and cost and cost >= MIN_COST_SHARE * revenue else None


def _largest(values: Mapping[str, float], choices: tuple[tuple[str, ...], ...]) -> float | None:
    reported = ([values[tag] for tag in parts if tag in values] for parts in choices)
    return max((sum(parts) for parts in reported if parts), default=None)


def _figures(values: Mapping[str, float]) -> tuple[Any, ...]:
    """In the order of `Year`."""

    first = partial(_first, values)
    gross = values.get("gross", _less(first("revenue"), first("cost")))
    further = tuple(first(*names) for names in FURTHER.values())
    return first("Assets"), first(*EQUITY), first(*CASH), first("revenue"), gross, first(*NET_INCOME), further


def _first(values: Mapping[str, float], *names: str) -> float | None:
    return next((values[name] for name in names if name in values), None)


def _quarters(tags: Mapping[str, _Tag]) -> Iterator[Quarter]:
    """A quarter that no report gives alone, as the fourth, is the year to date less the quarters before it."""
    reports: dict[date, dict[tuple[date, date], dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for name in FLOWS:
        for row, value in _rows(tags, name, "USD", DOMESTIC_FORMS):
            if row.start:
                reports[row.filed][row.start, row.end][name] = value
    balances = _filings(tags, ("Assets", *EQUITY), DOMESTIC_FORMS)
    to_date: dict[date, dict[date, _Totals]] = defaultdict(dict)
    period_ends: list[date] = []
    recast_days: set[date] = set()
    for filed, spans in sorted(reports.items()):
        for (start, end), values in spans.items():
            totals = _Totals(_sales(values).get("revenue"), _first(values, *NET_INCOME), filed)
            if _is_recast(to_date[start].get(end), totals):
                recast_days.add(filed)
            to_date[start][end] = totals
        for start, end in sorted(spans, reverse=True):  # Of the spans with one end, the shortest comes first.
            if any(abs((end - other_end).days) <= SAME_PERIOD_END_DAYS for other_end in period_ends):
                continue
            if quarter := _derive_last_quarter(start, end, to_date[start], recast_days):
                period_ends.append(end)
                held = balances[filed][end]
                yield Quarter(
                    end, filed, held.get("Assets"), _first(held, *EQUITY), quarter.revenue, quarter.net_income
                )


def _is_recast(previous: _Totals | None, current: _Totals) -> bool:
    if previous is None or previous.revenue is None or current.revenue is None:
        return False
    return not isclose(current.revenue, previous.revenue, rel_tol=RECAST_TOLERANCE)


def _derive_last_quarter(
    start: date, end: date, to_date: Mapping[date, _Totals], recast_days: Collection[date]
) -> _Totals | None:
    """Return the quarter to `end`, from the totals of the spans that begin at `start`.

    A disposal takes a business out of revenue, but not out of net income. So revenue is unknown if the later span
    was filed on one of `recast_days` and the earlier was not, or if the difference is negative.
    """
    totals = to_date[end]
    if (end - start).days in QUARTER_DAYS:
        return totals
    earlier = next((span for day, span in to_date.items() if (end - day).days in QUARTER_DAYS), None)
    if earlier is None:
        return None
    revenue, net_income = (
        None if a is None or b is None else a - b for a, b in zip(totals[:2], earlier[:2], strict=True)
    )
    has_new_basis = totals.filed in recast_days and earlier.filed not in recast_days
    return _Totals(None if has_new_basis or (revenue or 0) < 0 else revenue, net_income, totals.filed)


def _counts(tags: Mapping[str, _Tag]) -> list[Counts]:
    def newest(name: str, unit: str = "shares") -> dict[date, Figure]:
        """Each filing's latest figure; of averages, the one over the shortest span."""
        rows = list(_rows(tags, name, unit, DOMESTIC_FORMS))
        rows.sort(key=lambda pair: (pair[0].end, pair[0].start or date.min, pair[1]))
        return {row.filed: Figure(row.end, value) for row, value in rows if value > 0}

    sources = (newest(COVER), newest(BALANCE_SHEET), newest(DILUTED) | newest(BASIC), newest(FLOAT, "USD"))
    days = sorted({day for source in sources for day in source})
    return [Counts(day, *(source.get(day) for source in sources)) for day in days]
