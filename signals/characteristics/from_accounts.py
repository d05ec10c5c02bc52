"""The characteristics that are made from yearly and quarterly accounts."""

from collections.abc import Callable

import numpy as np

from market.arrays import Floats
from signals.characteristics.accounts import Accounts
from signals.characteristics.definition import Characteristic
from signals.characteristics.stocks import Daily, Stocks, over

SURPRISE_QUARTERS, MIN_SURPRISE_QUARTERS = 8, 6


def _words(figure: str) -> str:
    return figure.replace("_", " ")


def _ratio(name: str, top: str, bottom: str, source: str = "") -> Characteristic:
    formula = f"{_words(top).capitalize()} over {_words(bottom)}"
    return Characteristic(name, formula, source, lambda s: over(s.now[top], s.now[bottom]), f"{top} {bottom}")


def _to_market(name: str, figure: str, source: str = "") -> Characteristic:
    formula = f"{_words(figure).capitalize()} over market cap"
    return Characteristic(name, formula, source, lambda s: s.now[figure] / s.cap, figure)


def _growth(name: str, figure: str, source: str = "") -> Characteristic:
    formula = f"The year's growth in {_words(figure)}"
    return Characteristic(name, formula, source, lambda s: over(s.now[figure], s.before[figure]) - 1, figure)


def _change(name: str, figure: str, source: str = "") -> Characteristic:
    def measure(s: Stocks) -> Floats:
        return over(s.now[figure] - s.before[figure], s.before["assets"])

    formula = f"The year's change in {_words(figure)}, over last year's assets"
    return Characteristic(name, formula, source, measure, f"{figure} assets")


def _ratio_change(name: str, top: str, bottom: str, source: str = "") -> Characteristic:
    def measure(s: Stocks) -> Floats:
        return over(s.now[top], s.now[bottom]) - over(s.before[top], s.before[bottom])

    formula = f"The year's change in {_words(top)} over {_words(bottom)}"
    return Characteristic(name, formula, source, measure, f"{top} {bottom}")


def _quarterly(name: str, formula: str, source: str, measure: Callable[[Accounts], Floats]) -> Characteristic:
    return Characteristic(name, formula, source, lambda s: measure(s.quarter), "quarters")


def _surprise(quarter: Accounts, figure: str) -> Floats:
    """The change on a year before, less its mean in the eight quarters before, over its deviation in them."""
    latest, *earlier = (
        quarter.quarters_back(back)[figure] - quarter.quarters_back(back + 4)[figure]
        for back in range(SURPRISE_QUARTERS + 1)
    )
    usual = Daily.of(np.array(earlier), MIN_SURPRISE_QUARTERS)
    return over(latest - usual.mean, usual.deviation)


def _working_capital(year: Accounts) -> Floats:
    return year["current_assets"] - year["cash"] - year["current_liabilities"]


FROM_ACCOUNTS = (
    Characteristic(
        "book_to_market",
        "Positive equity over market cap",
        "BM",
        lambda s: np.where(s.now["equity"] > 0, s.now["equity"] / s.cap, np.nan),
        "equity",
    ),
    _to_market("earnings_yield", "net_income", "EP"),
    _to_market("sales_to_price", "revenue", "SP"),
    _to_market("assets_to_market", "assets", "AM"),
    Characteristic(
        "liabilities_to_market",
        "Assets less equity, over market cap",
        "Leverage",
        lambda s: (s.now["assets"] - s.now["equity"]) / s.cap,
        "assets equity",
    ),
    Characteristic(
        "cash_productivity",
        "Market cap less assets, over cash",
        "CashProd",
        lambda s: over(s.cap - s.now["assets"], s.now["cash"]),
        "assets cash",
    ),
    _ratio("book_leverage", "assets", "equity", "BookLeverage"),
    _ratio("cash", "cash", "assets", "Cash"),
    _ratio("gross_profitability", "gross_profit", "assets", "GP"),
    _ratio("gross_margin", "gross_profit", "revenue"),
    _ratio("roe", "net_income", "equity", "RoE"),
    _ratio("roa", "net_income", "assets", "roaq"),
    _ratio("asset_turnover", "revenue", "assets"),
    _growth("asset_growth", "assets", "AssetGrowth"),
    _growth("sales_growth", "revenue"),
    _growth("equity_growth", "equity", "ChEQ"),
    _ratio_change("turnover_change", "revenue", "assets", "ChAssetTurnover"),
    _ratio_change("roa_change", "net_income", "assets"),
    Characteristic(
        "accruals",
        "Net income less operating cash flow, over assets",
        "Accruals",
        lambda s: over(s.now["net_income"] - s.now["operating_cash_flow"], s.now["assets"]),
        "net_income operating_cash_flow assets",
    ),
    _to_market("cash_flow_yield", "operating_cash_flow", "cfp"),
    Characteristic(
        "free_cash_flow_yield",
        "Operating cash flow less capital spending, over market cap",
        "",
        lambda s: (s.now["operating_cash_flow"] - s.now["capital_spending"]) / s.cap,
        "operating_cash_flow capital_spending",
    ),
    _ratio("cash_profitability", "operating_cash_flow", "assets", "CBOperProf"),
    _ratio("operating_profitability", "operating_income", "equity", "OperProf"),
    _ratio("capital_spending", "capital_spending", "assets", "Investment"),
    _growth("capital_spending_growth", "capital_spending", "grcapx"),
    _to_market("research_to_market", "research", "RD"),
    _ratio("research_to_sales", "research", "revenue"),
    _to_market("buyback_yield", "buybacks", "ShareRepurchase"),
    _growth("inventory_growth", "inventory", "InvGrowth"),
    _change("inventory_change", "inventory", "ChInv"),
    _change("receivables_change", "receivables"),
    _change("fixed_asset_change", "fixed_assets", "InvestPPEInv"),
    _growth("debt_growth", "long_term_debt", "CompositeDebtIssuance"),
    _ratio("current_ratio", "current_assets", "current_liabilities"),
    Characteristic(
        "working_capital_change",
        "The year's change in current assets less cash and current liabilities, over last year's assets",
        "ChNWC",
        lambda s: over(_working_capital(s.now) - _working_capital(s.before), s.before["assets"]),
        "current_assets cash current_liabilities assets",
    ),
    _quarterly(
        "earnings_surprise",
        "The quarter's net income less that of a year before, standardised on the eight quarters before",
        "EarningsSurprise",
        lambda q: _surprise(q, "net_income"),
    ),
    _quarterly(
        "revenue_surprise", "The same for revenue", "RevenueSurprise", lambda q: _surprise(q, "revenue")
    ),
    _quarterly(
        "quarterly_roa",
        "The quarter's net income over the assets at its start",
        "roaq",
        lambda q: over(q["net_income"], q.quarters_back(1)["assets"]),
    ),
    _quarterly(
        "quarterly_roe",
        "The same over equity",
        "",
        lambda q: over(q["net_income"], q.quarters_back(1)["equity"]),
    ),
)
