"""How many bad records the rulebook catches, and how often it objects to sound ones.

    python -m benchmarks.bad_records FOLDER

Each fault is put on a random in-sample day of a member of that month's universe, and judged from the prices
alone, as in sync and on paper. It is caught if the return is then within `RIGHT_WITHIN` of the true one.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np

from config.months import Month
from config.spec import CUTOFF, UniverseSettings
from market.folder import load_market
from market.rulebook import CorporateAction, History, rule
from market.rulebook.actions import CASH_KINDS, ActionKind
from market.suspects import LARGE_FALL
from market.view import Market
from signals.universe import select_universe

TRIALS, BOOK, RIGHT_WITHIN = 4000, 200, 0.05
FIRST = Month.parse("2016-01")
SIZES = {"5-15%": 0.05, "15-30%": 0.15, "30-60%": 0.3, "Over 60%": 0.6}
RATIOS = (1.1, 1.15, 1.2, 1.25, 1.5, 2, 3, 4, 10, 0.5, 0.25, 0.1)


@dataclass(frozen=True)
class Fault:
    factor: float
    """What a true action does to the price."""
    records: tuple[tuple[ActionKind, float], ...]
    """With cash as a share of the day's close."""
    false_return: float
    """By how much the records, taken as filed, would misstate the return."""
    days_off: int = 0
    counted: bool = False
    """The share count shows the split."""


def _faults(random: np.random.Generator) -> dict[str, Fault]:
    ratio, share = float(random.choice(RATIOS)), float(np.exp(random.uniform(np.log(0.05), 0)))
    rate, odd = 1 + int(random.integers(1, 26)) / 100, 1 + share + 0.0045
    child, split = float(random.choice([0.1, 0.25, 0.5])), float(random.choice([1.5, 2, 3, 10, 0.1]))
    return {
        "False split": Fault(1, (("split", ratio),), ratio - 1),
        "False dividend": Fault(1, (("dividend", share),), share),
        "Split filed twice": Fault(1 / ratio, (("split", ratio),) * 2, ratio - 1),
        "Dividend filed twice": Fault(
            1 / (1 + share), (("dividend", share), ("special dividend", share)), share / (1 + share)
        ),
        "Stock dividend's rate": Fault(1 / rate, (("stock dividend", rate),), 1 / rate),
        "Spin-off filed as a reverse split": Fault(1 / odd, (("split", child),), child / odd - 1),
        "Split with the wrong date": Fault(
            1 / split, (("split", split),), 1 / split - 1, int(random.choice([-2, 1]))
        ),
        "No record; the count shows it": Fault(1 / split, (), 1 / split - 1, counted=True),
        "No record or witness": Fault(1 / (1 + share), (), -share / (1 + share)),
    }


def _errors(history: History, bar: int, fault: Fault) -> tuple[float, bool]:
    """The worst misstatement of a day's return, and whether `check` would list the day."""
    later = np.arange(len(history)) >= bar
    close = np.where(later, history.close * fault.factor, history.close)
    shares = np.where(later, 1 / fault.factor, 1.0) if fault.counted else None
    spoilt = replace(history, close=close, shares=shares)
    day = history.day(bar + fault.days_off)
    records = [
        CorporateAction(day, kind, n * close[bar] if kind in CASH_KINDS else n) for kind, n in fault.records
    ]
    growth, rulings = np.exp(spoilt.moves), rule(spoilt, records)
    for each in rulings:
        growth[spoilt.bar_from(each.day)] *= (1 + each.payout / each.close) * each.split
    listed = growth[bar] <= 1 - LARGE_FALL or any(
        each.finding for each in rulings if each.day in (day, history.day(bar))
    )
    return float(np.abs(growth - np.exp(history.moves)).max()), listed


def _samples(
    market: Market, members: dict[Month, list[int]], random: np.random.Generator
) -> Iterator[tuple[History, int]]:
    prices, months = market.prices, list(members)
    while True:
        month = months[random.integers(len(months))]
        rows, column = market.rows(month), random.choice(members[month])
        row = int(random.integers(rows.start, rows.stop))
        span = slice(row - 80, row + 8)
        history = History.traded(prices.days[span], prices.close[span, column], prices.volume[span, column])
        acted = prices.actions.rows(row - 80, row + 8)
        if len(history) == 88 and not ((acted.column == column) & (acted.split != 1)).any():
            yield history, 80


def catch_rates(
    market: Market, members: dict[Month, list[int]], trials: int = TRIALS
) -> dict[str, dict[str, list[tuple[bool, bool]]]]:
    """By fault and size, whether each trial was set right, and whether it was set right or listed."""
    random = np.random.default_rng(0)
    found: dict[str, dict[str, list[tuple[bool, bool]]]] = defaultdict(lambda: defaultdict(list))
    for _, (history, bar) in zip(range(trials), _samples(market, members, random), strict=False):
        for name, fault in _faults(random).items():
            if sizes := [size for size, least in SIZES.items() if abs(fault.false_return) >= least]:
                error, listed = _errors(history, bar, fault)
                found[name][sizes[-1]].append((error < RIGHT_WITHIN, error < RIGHT_WITHIN or listed))
    return found


def alarms_a_year(market: Market, members: dict[Month, list[int]]) -> dict[str, float]:
    """By finding, on the untouched data, for a book of `BOOK` names from the universe."""
    days: list[date] = market.prices.days.tolist()
    found = Counter(
        each.finding
        for each in market.prices.remarks
        if each.column in members.get(Month.of(days[each.row]), ())
    )
    book_years = sum(map(len, members.values())) / BOOK / 12
    return {finding: count / book_years for finding, count in found.items()}


def universes(market: Market) -> dict[Month, list[int]]:
    months = FIRST.through(Month.of(CUTOFF) - 2)
    return {
        month: select_universe(market.before(month), month, UniverseSettings()).tolist() for month in months
    }


def main() -> None:
    market = load_market(Path(sys.argv[1])).as_of(CUTOFF)
    members = universes(market)
    found = catch_rates(market, members)
    print(f"| Fault | {' | '.join(SIZES)} |\n|---|{'---|' * len(SIZES)}")
    for name, by_size in found.items():
        cells = (
            "{:.1%} ({:.1%})".format(*np.mean(by_size[size], axis=0)) if by_size[size] else ""
            for size in SIZES
        )
        print(f"| {name} | {' | '.join(cells)} |")
    for title, kept in (("With a record or witness", list(found)[:-1]), ("All", list(found))):
        large = [trial for name in kept for size in list(SIZES)[1:] for trial in found[name][size]]
        print(
            f"{title}, over 15%:",
            "{:.2%} set right, {:.2%} or listed".format(*np.mean(large, axis=0)),
            len(large),
        )
    print(
        f"Findings a year in a book of {BOOK}:",
        {k: round(v, 2) for k, v in alarms_a_year(market, members).items()},
    )


if __name__ == "__main__":
    main()
