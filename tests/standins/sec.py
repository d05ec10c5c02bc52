"""The SEC's tickers, submissions, company facts, frames and filing index."""

import re
from collections import defaultdict
from datetime import date, timedelta

import msgspec
from flask import Blueprint, request

TAGS = {
    "assets": "Assets",
    "equity": "StockholdersEquity",
    "cash": "CashAndCashEquivalentsAtCarryingValue",
    "revenue": "Revenues",
    "gross_profit": "GrossProfit",
    "net_income": "NetIncomeLoss",
}
FLOWS = ("revenue", "gross_profit", "net_income")
REFUSAL = "<html><h1>Your Request Originates from an Undeclared Automated Tool</h1></html>"
NO_SUCH_KEY = '<?xml version="1.0"?><Error><Code>NoSuchKey</Code></Error>', 404


def sec_api(world, padding=None):
    """`padding` has further us-gaap tags for every company, to bring replies up to their real size."""
    api = Blueprint("sec", __name__)

    @api.before_request
    def guard():
        answer = world.admit("sec", (REFUSAL, 429))
        return answer or (None if re.search(r"\S \S+@\S+", request.user_agent.string) else (REFUSAL, 403))

    @api.get("/files/company_tickers_exchange.json")
    def tickers():
        today = world.today
        listed = [stock for stock in world.stocks if stock.cik and stock.listed_on(today)]
        rows = [[s.cik, s.name, s.symbol_on(today).replace(".", "-"), "NYSE"] for s in listed]
        return {"fields": ["cik", "name", "ticker", "exchange"], "data": rows}

    @api.get("/submissions/CIK<int:cik>.json")
    def submissions(cik):
        if (filer := world.filers.get(cik)) is None or (filer.facts and not filer.submissions):
            return NO_SUCH_KEY
        reports = _reports(filer, world.today)[::-1]
        stocks = [stock for stock in world.stocks if stock.cik == cik]
        recent = {
            "filingDate": [day for day, _ in reports],
            "form": [form for _, form in reports],
            "fileNumber": ["001-00001"] * len(reports),
            "primaryDocument": [_document(filer, stocks, day) for day, _ in reports],
        }
        about = {
            "cik": f"{cik:010}",
            "name": filer.name,
            "sic": str(filer.sic or ""),
        }
        about["formerNames"] = [{"name": name} for name in filer.former_names]
        return filer.submissions or msgspec.json.encode(about | {"filings": {"recent": recent, "files": []}})

    @api.get("/api/xbrl/companyfacts/CIK<int:cik>.json")
    def company_facts(cik):
        if (filer := world.filers.get(cik)) is None:
            return NO_SUCH_KEY
        if filer.facts:
            return filer.facts
        if not (facts := _facts(filer, world.today)):
            return NO_SUCH_KEY
        facts["us-gaap"] |= padding or {}
        return msgspec.json.encode({"cik": cik, "entityName": filer.name, "facts": facts})

    @api.get("/api/xbrl/frames/us-gaap/Assets/USD/CY<int:year>Q4I.json")
    def frame(year):
        rows = [
            {"cik": filer.cik, "val": filer.size}
            for filer in world.filers.values()
            if any(day.year in (year, year + 1) for day, _ in _reports(filer, world.today))
        ]
        return {"tag": "Assets", "ccp": f"CY{year}Q4I", "data": rows} if rows else NO_SUCH_KEY

    @api.get("/Archives/edgar/full-index/<int:year>/QTR<int:quarter>/xbrl.idx")
    def index(year, quarter):
        yesterday = world.today - timedelta(1)
        if date(year, quarter * 3 - 2, 1) > yesterday:
            return REFUSAL, 403
        rows = [
            f"{filer.cik}|{filer.name}|{form}|{day}|edgar/data/{filer.cik}/report.txt"
            for filer in world.filers.values()
            for day, form in _reports(filer, yesterday)
            if (day.year, (day.month + 2) // 3) == (year, quarter)
        ]
        return "\n".join(
            ["Description: XBRL Index", "", "CIK|Company Name|Form Type|Date Filed|Filename", *rows]
        )

    return api


def _quarterly_form(filer):
    return "10-Q" if filer.annual_form == "10-K" else filer.annual_form


def _reports(filer, through):
    reports = [(day, _quarterly_form(filer)) for day, _ in filer.counts]
    reports += [(year["filed"], filer.annual_form) for year in filer.years]
    return sorted(report for report in reports if report[0] <= through)


def _document(filer, stocks, day):
    current = [stock for stock in stocks if day < (stock.ended or date.max)] or stocks
    ticker = filer.ticker if filer.ticker is not None else next((s.symbol_on(day) for s in current), "")
    return f"{ticker.lower().replace('.', '')}-{day:%Y%m%d}.htm" if ticker else "d10k.htm"


def _facts(filer, through):
    rows = defaultdict(list)
    for day, count in filer.counts:
        row = {"end": day, "val": round(count), "form": _quarterly_form(filer), "filed": day}
        rows["dei", "EntityCommonStockSharesOutstanding", "shares"].append(row)
        rows["us-gaap", "CommonStockSharesOutstanding", "shares"].append(row)
    for year in filer.years:
        for column, tag in TAGS.items():
            if year[column] is not None:
                row = {"end": year["period_end"], "val": year[column], "form": filer.annual_form}
                span = {"start": year["period_end"] - timedelta(364)} if column in FLOWS else {}
                rows["us-gaap", tag, "USD"].append(row | span | {"filed": year["filed"]})
    facts = defaultdict(dict)
    for (taxonomy, tag, unit), found in rows.items():
        if known := [row for row in found if row["filed"] <= through]:
            facts[taxonomy][tag] = {"label": tag, "units": {unit: known}}
    return facts
