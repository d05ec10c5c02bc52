"""Telling common stocks from the rest, by name, symbol and the forms that the company files."""

import re
from collections.abc import Mapping

from market.sources.companies import Company
from market.sources.manifest import Listing

NOT_A_STOCK = re.compile(
    r"\b(warrants?|debentures?|pfd|ETNs?)\b|\d ?%|\bnotes? due\b|\b(senior|subordinated) notes\b"
    r"|.\b(units?|rights?)($|,| each| consisting| representing| \(| to | expiring)"
    r"|.\b(preferred|preference) (stock|shares?|securities|units?|series)\b|\bseries \w+ .*\bpreferred\b"
    r"|(?<!american )\bdeposit[ao]ry shares?,? (each )?rep\w* (a |one )?[\d/]",
    re.IGNORECASE,
)
FUND = re.compile(r"\b(ETFs?|fund|iShares|ProShares|SPDR|Direxion)\b", re.IGNORECASE)
RECEIPT = re.compile(r"(?i:\b(american|global) deposit[ao]ry\b|\bregistry shares\b)|\bAD[RS]s?\b")
PARTNERSHIP = re.compile(r"\bL\.?P\b|(?i:\blimited partner|\bunits of\b|\bcommon units\b)")
STOCK = re.compile(r"\b(common|ordinary|capital) (stock|shares?)\b", re.IGNORECASE)
STOCK_SYMBOL = re.compile(r"[A-Z][A-Z0-9]{0,6}(\.[A-QSTVX-Z])?")
"""Alpaca ends preferreds in .PRA, warrants in .WS, units in .U and rights in .RT."""
FIFTH_LETTERS = "MNOPRUVWZ"
"""Nasdaq adds one of these to a company's symbol for its preferreds, rights, units, warrants, notes and the like."""
COMMODITY_POOLS, INVESTMENT_FUNDS = 6221, (6722, 6726)


def may_be_stock(symbol: str, name: str) -> bool:
    """False for what is plainly a fund, preferred, note, unit, right or warrant: no prices are fetched."""
    if not STOCK_SYMBOL.fullmatch(symbol):
        return False
    return bool(RECEIPT.search(name)) or not (NOT_A_STOCK.search(name) or FUND.search(name))


def classify(listing: Listing, company: Company, tickers: Mapping[str, int]) -> tuple[str, str]:
    """The listing's kind and, for any but `common`, the reason."""
    symbol, name, profile = listing.symbol, listing.name, company.profile
    if RECEIPT.search(name):
        return "adr", "it is a depositary receipt"
    if not may_be_stock(symbol, name):
        return "fund" if FUND.search(name) else "other", "its name is not that of a common stock"
    if PARTNERSHIP.search(name):
        return "other", "it is a unit of a partnership or trust"
    if listing.cik is None:
        return "common" if STOCK.search(name) else "other", "no SEC filer was found for it"
    if symbol[4:] and symbol[4:] in FIFTH_LETTERS and tickers.get(symbol[:4]) == listing.cik:
        return "other", f"its symbol marks it as a preferred, right, unit or warrant of {symbol[:4]}"
    if profile.kind == "foreign" or (profile.kind is None and company.facts.foreign):
        return "foreign", "it files with the SEC as a foreign issuer"
    pool = profile.sic == COMMODITY_POOLS and "trust" in name.lower()
    if profile.kind == "fund" or profile.sic in INVESTMENT_FUNDS or pool:
        return "fund", "it files with the SEC as a fund"
    return "common", ""
