"""Why one stock is long, short or out in a month."""

import difflib
from collections.abc import Collection
from typing import Literal

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict, replace

from config.errors import BadInputError
from decile.experiment.month_context import MonthContext
from decile.research.explain_weight import explain_weight
from decile.research.fitted import Explanation, Fitted
from market.view import Market
from signals.registry import BLEND, CORE
from signals.universe import why_outside
from state import events as ev
from state.records import Gate
from strategy.decision import Decision
from strategy.optimiser import Optimiser
from strategy.ranking import Ranking, rank_by, standardise
from strategy.rules import make_rule
from strategy.targets import UNBARRED


class Contribution(Struct, frozen=True):
    model: str
    characteristic: str | None
    kind: str
    percentile: float | None
    forecast: float
    score: float


class StockExplanation(Explanation, frozen=True):
    """What `decile explain SYMBOL --json` prints.

    The book is sorted on `score`, the forecast in standard deviations from the mean; the blend's is the mean
    of its two models'. The contributions add up to both. Outside the universe, or with no view, there are none.
    """

    id: str
    symbol: str
    name: str
    other_ids: list[str]
    side: Literal["long", "short", "out"]
    weight: float
    held: float
    """Dollars."""
    gate: Gate
    cause: str
    reason: str
    bound: str | None = None
    """In the neutral book, what held its weight: `cap`, `quantile`, `median`, `cost`, `beta` or `industry`."""
    rank: int | None = None
    forecast: float | None = None
    score: float | None = None
    contributions: list[Contribution] = field(default_factory=list)


def explain_stock(context: MonthContext, symbol: str) -> StockExplanation:
    """Explain the stock with this symbol or id."""
    view, model = context.market.before(context.month), context.forecaster.spec.model.name
    recorded, securities = context.refits.forecasts(context.month), view.securities
    id_ = _find(view, recorded.ids, symbol.strip())
    fitted, (decision, _), ranking = Fitted.of(context), context.decision(), rank_by(model, recorded)
    weight, ticker = decision.targets.get(id_, 0.0), securities.symbol(id_)
    found = StockExplanation(
        **asdict(fitted.heading()),
        id=id_,
        symbol=ticker,
        name=securities.name(id_),
        other_ids=[other for other in _ids_of(view, ticker) if other != id_],
        side="long" if weight > 0 else "short" if weight < 0 else "out",
        weight=weight,
        held=context.held().get(id_, 0.0),
        gate=decision.gate,
        cause="no_view",
        reason="The model has no view, so there are no targets.",
    )
    if id_ not in recorded.ids:
        why = why_outside(view, context.month, context.forecaster.spec.universe, securities.column[id_])
        why = why or "the data of the time left it out, though today's would not"
        return replace(found, cause="universe", reason=f"It is outside the universe: {why}.")
    if ranking is None:
        return found
    if id_ in ranking.unscored:
        return replace(found, cause="no_value", reason="It has no value for any of the model's inputs.")
    rank, cause, bound, reason = _standing(context, ranking, decision, id_)
    forecast, score, terms = _forecast(fitted, ranking, id_)
    return replace(
        found,
        rank=rank,
        cause=cause,
        bound=bound,
        reason=reason,
        forecast=forecast,
        score=score,
        contributions=terms,
    )


def _find(view: Market, universe: Collection[str], text: str) -> str:
    """An id; or of a symbol's listings the one in the universe, and failing that the last to have a price."""
    securities = view.securities
    if text in securities.column or text in universe:
        return text
    ids = _ids_of(view, text)
    if not ids:
        close = difflib.get_close_matches(text.upper(), sorted(set(securities.symbols)), n=3, cutoff=0.7)
        hint = f"Did you mean {' or '.join(close)}?" if close else "`decile plan --all` lists the targets."
        raise BadInputError(f"No listing has the symbol or id {text!r}. {hint}")
    members = [id_ for id_ in ids if id_ in universe]
    if len(members) > 1:
        names = " or ".join(f"{id_} ({securities.name(id_)})" for id_ in members)
        raise BadInputError(f"Several stocks in the universe have the symbol {text}. Give an id: {names}.")
    return members[0] if members else max(ids, key=lambda id_: _last_priced(view, id_))


def _ids_of(view: Market, symbol: str) -> list[str]:
    pairs = zip(view.securities.ids, view.securities.symbols, strict=True)
    return [id_ for id_, own in pairs if own and own.upper() == symbol.upper()]


def _last_priced(view: Market, id_: str) -> int:
    return int(np.flatnonzero(np.isfinite(view.prices.close[:, view.securities.column[id_]])).max(initial=-1))


def _standing(
    context: MonthContext, ranking: Ranking, decision: ev.Decided | Decision, id_: str
) -> tuple[int, str, str | None, str]:
    """The stock's rank from the top, and the cause of its weight in a word, a bound and a sentence."""
    place, count = ranking.ids.index(id_), len(ranking.ids)
    # Ties go to the larger company at both ends, so neither rank follows from the other.
    top, bottom = (ranking.sort_scored(sign)[0].tolist().index(place) + 1 for sign in (1, -1))
    weight = decision.targets.get(id_, 0.0)
    end, rank = ("top", top) if weight > 0 or (not weight and top <= bottom) else ("bottom", bottom)
    leg = count // context.forecaster.spec.targets.quantiles
    standing = f"It ranks {rank:,} from the {end} of {count - len(ranking.unscored):,}"
    rule = make_rule(context.forecaster.spec)
    if id_ in context.get_restricted_ids() and not weight:
        return top, "restricted", None, f"{standing}. It is on the restricted list."
    if not weight and all(place not in ranking.select_eligible(sign, leg) for sign in (1, -1)):
        tie_count = int((ranking.scores == ranking.scores[place]).sum()) - 1
        if tie_count or rank <= leg:
            reason = f"It has the median score, tied with {tie_count:,} other(s), so it is in neither leg."
            return top, "tied", None, reason
    if (
        isinstance(rule, Optimiser)
        and decision.targets
        and all(id_ != each.skipped for each in decision.substitutions)
    ):
        problem = context.forecaster.problem(context.month, ranking, context.held(), UNBARRED)
        cause, bound, because = explain_weight(rule, problem, decision.targets, id_)
        return top, cause, bound, f"{standing}, and each outer quantile has {leg:,}. {because}"
    cause, because = _cause(context.market, decision, id_, within_leg=rank <= leg)
    return top, cause, None, f"{standing}, and each leg takes {leg:,}.{because}"


def _cause(market: Market, decision: ev.Decided | Decision, id_: str, *, within_leg: bool) -> tuple[str, str]:
    symbol, taken = market.securities.symbol, id_ in decision.targets
    for swap in decision.substitutions:
        barred = "traded" if swap.side == "long" else "traded or borrowed"
        if swap.skipped == id_ and not taken:
            instead = symbol(swap.taken) if swap.taken else "no other name"
            return "barred", f" It could not be {barred}, and {instead} took its place."
        if swap.taken == id_ and taken:
            return (
                "substitute",
                f" It takes the place of {symbol(swap.skipped)}, which could not be {barred}.",
            )
    if taken == within_leg:
        return "rank", ""
    if taken:
        return "buffer", " It is already held, and the holding buffer keeps it."
    if not decision.targets:
        return "no_book", " No name could be traded for one of the legs, so there are no targets."
    return "displaced", " The holding buffer keeps a name that is already held in its place."


def _forecast(fitted: Fitted, ranking: Ranking, id_: str) -> tuple[float, float, list[Contribution]]:
    """The forecast is the recorded one. What today's data fails to explain of it is a term of its own."""
    place, model = ranking.ids.index(id_), fitted.context.forecaster.spec.model.name
    scores = ranking.scores if model == BLEND else standardise(ranking.scores)
    forecast, score = float(ranking.expected[place]), float(scores[place])
    models = CORE if model == BLEND else (model,)
    rows = _contributions(fitted, models, id_) if id_ in fitted.today.ids else []
    if not rows or set(models) & set(fitted.drifted()):
        rest = forecast - sum(row.forecast for row in rows), score - sum(row.score for row in rows)
        rows.append(Contribution(model, None, "revision", None, *rest))
    return forecast, score, rows


def _contributions(fitted: Fitted, models: Collection[str], id_: str) -> list[Contribution]:
    today, rows = fitted.today, []
    place = today.ids.index(id_)
    percentiles = dict(zip(today.names, (100 * (today.z[place] + 0.5)).tolist(), strict=True))
    views = {model: parts for model in models if np.ptp((parts := fitted.parts(model)).values.sum(axis=1))}
    for model, parts in views.items():
        shares = parts.values[place] / len(views)
        scores = (shares - parts.values.mean(axis=0) / len(views)) / parts.values.sum(axis=1).std()
        rows += [
            Contribution(model, name, kind, percentiles[name] if name else None, share, score)
            for (name, kind), share, score in zip(parts.terms, shares.tolist(), scores.tolist(), strict=True)
        ]
    return sorted(rows, key=lambda row: -abs(row.score))
