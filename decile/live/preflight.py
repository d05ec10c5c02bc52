"""Whether a broker account is fit for this home."""

from config.formats import dollars
from config.months import Month
from config.settings import Settings
from execution.limits import SHORT_MARKUP
from execution.live import positions_apart_from_drill
from execution.order_ids import drill_prefix
from execution.sizing import rounding_loss
from execution.venue import Venue
from market.view import Market
from signals.universe import market_cap, select_universe
from state.fold import State

MAX_ROUNDING_LOSS = 0.05
MAX_BUYING_POWER_USED = 0.95


def account_problems(venue: Venue, state: State, settings: Settings, market: Market) -> list[str]:
    """Once the home is bound, reconciliation and the pre-trade limits take over from the broker's own figures."""
    theirs, paper = venue.account(), state.paper
    problems = [theirs.problem] if theirs.problem and paper is None else []
    if paper is None:
        positions = len(positions_apart_from_drill(venue, state))
        orders = sum(
            not each.client_id.startswith(drill_prefix(state.home_id)) for each in venue.orders(None)
        )
        if positions or orders:
            problems.append(
                f"The broker's account has {positions} position(s) and {orders} open order(s), and a home binds "
                "only to an empty one. Close them, or open a new paper account."
            )
    equity = paper.equity if paper else theirs.equity
    leg = settings.account.leg * equity
    if leg <= 0 or (loss := expected_rounding_loss(market, settings, leg)) > MAX_ROUNDING_LOSS:
        lost = f"{loss:.0%}" if leg > 0 else "all"
        problems.append(
            f"With equity of {dollars(equity)}, whole shares would misplace {lost} of a leg; the limit is "
            f"{MAX_ROUNDING_LOSS:.0%}. Open a paper account with $1,000,000 or more."
        )
    buying_power = 2 * equity if paper or problems else theirs.buying_power
    if 2 * leg * SHORT_MARKUP > MAX_BUYING_POWER_USED * buying_power:
        problems.append(
            f"Two legs of {dollars(leg)} would exhaust the Reg T buying power of {dollars(buying_power)}. Lower "
            "account.leg (in a new experiment, if frozen), or use a margin account."
        )
    return problems


def expected_rounding_loss(market: Market, settings: Settings, leg_dollars: float) -> float:
    """Averaged over the latest universe, any of which could be in a leg."""
    month = Month.of(market.last_day)
    view = market.before(month)
    columns = select_universe(view, month, settings.universe).tolist()
    caps, closes = market_cap(view), view.prices.close[-1]
    sizes = {str(c): float(caps[c]) if settings.targets.weighting == "value" else 1.0 for c in columns}
    scale = settings.targets.quantiles / sum(sizes.values())
    weights = {id_: size * scale for id_, size in sizes.items()}
    return rounding_loss(weights, {str(column): float(closes[column]) for column in columns}, leg_dollars)
