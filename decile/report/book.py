"""What the account holds, and what that exposes it to."""

from datetime import date

from msgspec import Struct
from msgspec.structs import asdict

from config.months import Month
from decile.analytics.exposures import FactorExposures, IndustryExposure, Sides, industry_of, sides
from decile.analytics.risk import Risk, ShadowBooks, risk_report
from state import events as ev
from state.account import Account
from strategy.forecaster import Forecaster


class Position(Struct, frozen=True):
    id: str
    symbol: str
    name: str
    industry: str
    shares: int | None
    value: float | None
    weight: float


class PriceException(Struct, frozen=True):
    symbol: str
    day: date
    reason: str
    price: float | None


class Book(Sides, frozen=True):
    """An account's positions after its latest fill. One in cash shows the targets that it passed over."""

    day: date
    """Of the last mark, or of any later fill."""
    marked_on: date | None
    source: str
    experiment: int | None
    held: bool
    book_month: Month | None
    targets_month: Month | None
    equity: float
    limit_drawdown: float
    positions: list[Position]
    risk: Risk | None
    factors: FactorExposures | None
    industries: list[IndustryExposure]
    in_question: list[PriceException]
    set_aside: dict[str, float]


def book_section(account: Account, leg: float, forecaster: Forecaster | None, shadow: ShadowBooks) -> Book:
    market = forecaster.market if forecaster else None
    equity, dollars, decided = account.portfolio.equity(), account.portfolio.values(), account.cycle.decided
    wanted = decided.targets if decided and not dollars else {}
    weights = {id_: value / equity for id_, value in dollars.items()} if equity > 0 else {}
    weights = weights or {id_: leg * weight for id_, weight in wanted.items()}
    industries = {id_: industry_of(market, id_) for id_ in weights}
    positions = [
        Position(
            id=id_,
            symbol=account.symbol(id_),
            name=market.securities.name(id_) if market else "",
            industry=industries[id_],
            shares=account.portfolio.positions.get(id_),
            value=dollars.get(id_),
            weight=weight,
        )
        for id_, weight in sorted(weights.items(), key=lambda item: -item[1])
    ]
    day = account.as_of
    risk = risk_report(weights, forecaster, shadow, day) if forecaster else None
    return Book(
        **asdict(sides(list(weights.values()))),
        day=day,
        marked_on=account.mark.day if account.mark else None,
        source=ev.source_of(account.stream),
        experiment=account.experiment,
        held=bool(dollars),
        book_month=account.book_month,
        targets_month=decided.month if decided and wanted else None,
        equity=account.equity,
        limit_drawdown=account.drawdown or 0.0,
        positions=positions,
        risk=risk,
        factors=risk.factors if risk else None,
        industries=risk.industries if risk else [],
        in_question=[
            PriceException(account.symbol(id_), each.day, each.reason, each.price)
            for id_, each in account.price_exceptions.items()
        ],
        set_aside=account.custody.excluded_shares,
    )
