"""Quarters and debt from XBRL facts: invented filings, and the SEC's own replies."""

from datetime import date
from itertools import pairwise

import msgspec
import pytest

from market.sources.facts import FURTHER, CompanyFacts, extract_facts
from tests.shared import DATA, needs_real_data

SAMPLES = DATA / "samples" / "sec" / "companyfacts"


def get_fourth_quarter(*filings):
    """Each filing is (filed, {(year, last month): revenue}). Net income is 10 a month throughout."""
    tags = {"Revenues": [], "NetIncomeLoss": []}
    for filed, revenues in filings:
        for (year, month), revenue in revenues.items():
            end, form = (f"{year}-12-31", "10-K") if month == 12 else (f"{year}-09-30", "10-Q")
            row = {"start": f"{year}-01-01", "end": end, "filed": filed, "form": form}
            tags["Revenues"].append(row | {"val": revenue})
            tags["NetIncomeLoss"].append(row | {"val": 10 * month})
    reply = {"facts": {"us-gaap": {tag: {"units": {"USD": rows}} for tag, rows in tags.items()}}}
    quarters = extract_facts(msgspec.json.decode(msgspec.json.encode(reply), type=CompanyFacts)).quarters
    return next(quarter for quarter in quarters if quarter.period_end == date(2020, 12, 31))


@pytest.mark.parametrize(
    ("nine_months", "full_year", "expected_revenue"),
    [
        pytest.param(
            {(2019, 9): 900, (2020, 9): 900}, {(2019, 12): 1200, (2020, 12): 1200}, 300, id="no disposal"
        ),
        pytest.param(
            {(2019, 9): 900, (2020, 9): 900}, {(2019, 12): 600, (2020, 12): 600}, None, id="large, in Q4"
        ),
        pytest.param(
            {(2019, 9): 900, (2020, 9): 900}, {(2019, 12): 1000, (2020, 12): 1000}, None, id="small, in Q4"
        ),
        pytest.param({(2019, 9): 450, (2020, 9): 450}, {(2019, 12): 600, (2020, 12): 600}, 150, id="in Q3"),
        pytest.param({(2020, 9): 900}, {(2020, 12): 600}, None, id="no comparative"),
    ],
)
def test_revenues_on_different_bases_are_not_subtracted(nine_months, full_year, expected_revenue):
    quarter = get_fourth_quarter(
        ("2019-11-01", {(2019, 9): 900}),
        ("2020-02-01", {(2019, 12): 1200}),
        ("2020-11-01", nine_months),
        ("2021-02-01", full_year),
    )
    assert quarter.revenue == expected_revenue
    assert quarter.net_income == 30


def read_sample(symbol):
    (path,) = SAMPLES.glob(f"{symbol}_*")
    return extract_facts(msgspec.json.decode(path.read_bytes(), type=CompanyFacts))


@needs_real_data
@pytest.mark.parametrize("symbol", ["AAPL", "GOOGL", "MRVL", "NVDA", "SNOW"])
def test_no_real_quarter_is_repeated_or_has_negative_revenue(symbol):
    quarters = read_sample(symbol).quarters
    period_ends = sorted(quarter.period_end for quarter in quarters)
    assert min((later - earlier).days for earlier, later in pairwise(period_ends)) > 75
    assert all(quarter.revenue is None or quarter.revenue > 0 for quarter in quarters)


@needs_real_data
def test_convertible_notes_count_as_debt_where_no_total_is_reported():
    year = next(year for year in read_sample("SNOW").years if year.period_end == date(2025, 1, 31))
    assert dict(zip(FURTHER, year.further, strict=True))["long_term_debt"] == pytest.approx(2.27e9, rel=0.005)
