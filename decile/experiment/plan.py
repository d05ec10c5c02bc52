"""A month's decision, looked up or worked out, with nothing sent."""

from msgspec import Struct

from config.months import Month
from decile.analytics.risk import Risk, risk_report
from decile.experiment.month_context import MonthContext
from state.records import FitSummary, Gate, Regime, Substitution
from strategy.ranking import rank_by


class Target(Struct, frozen=True):
    id: str
    symbol: str
    name: str
    weight: float
    forecast: float | None


class MonthPlan(Struct, frozen=True):
    """What `decile plan --json` prints. Weights are on unit legs, and returns are monthly decimals."""

    synthetic: bool
    month: Month
    model: str
    experiment: int | None
    recorded: str | None
    """The source of the account whose recorded decision this is."""
    account: str | None
    """The source of the account that made the decision, or will make it. None for an in-sample preview."""
    spec_hash: str
    data_fingerprint: str
    factors_through: Month
    regime: Regime | None
    universe: int
    fits: dict[str, FitSummary]
    gate: Gate
    forecast_spread: float | None
    held: int
    """How many positions the account came into the month with."""
    risk: Risk | None
    """Of the targets."""
    targets: dict[str, float]
    substitutions: list[Substitution]
    book: list[Target]
    notes: list[str]


def plan(context: MonthContext) -> MonthPlan:
    (decision, source), refit = context.decision(), context.refits.summaries[context.month]
    securities, model = context.market.securities, context.forecaster.spec.model.name
    ranking = rank_by(model, context.refits.forecasts(context.month))
    expected = dict(zip(ranking.ids, ranking.expected.tolist(), strict=True)) if ranking else {}
    risk = risk_report(
        decision.targets, context.forecaster, context.refits.shadow_targets, context.month.first_day
    )
    context.forecaster.cache.save()
    return MonthPlan(
        synthetic=context.market.synthetic,
        month=refit.month,
        model=model,
        experiment=context.experiment,
        recorded=source,
        account=context.get_account_source(),
        spec_hash=refit.spec_hash,
        data_fingerprint=refit.data_fingerprint,
        factors_through=refit.factors_through,
        regime=refit.regime,
        universe=refit.universe,
        fits=refit.fits,
        gate=decision.gate,
        forecast_spread=decision.spread,
        held=len(context.held()),
        risk=risk,
        targets=decision.targets,
        substitutions=decision.substitutions,
        book=[
            Target(id_, securities.symbol(id_), securities.name(id_), weight, expected.get(id_))
            for id_, weight in decision.targets.items()
        ],
        notes=refit.notes,
    )
