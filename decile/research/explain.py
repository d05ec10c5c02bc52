"""What the models picked in a month. Effects are monthly returns, as decimals."""

from collections import Counter

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from decile.experiment.month_context import MonthContext
from decile.research.fitted import Explanation, Fitted
from signals.ipca import IpcaFit
from signals.registry import BLEND, CORE
from signals.slasso import ChosenBlock, SlassoFit
from signals.slasso.irrepresentable import Irrepresentable
from state.records import FitSummary

PERCENTILES = np.arange(0, 101, 5)


class Term(Struct, frozen=True):
    """One of S-LASSO's blocks: a line, a curve, or a surface with size."""

    label: str
    characteristic: str
    kind: str


class Shape(Term, frozen=True):
    norm: float
    effect: list[float] | list[list[float]]
    """At each of the percentiles. A surface has one such row for each percentile of size, the smallest first."""


class TimesChosen(Term, frozen=True):
    months: int
    share: float
    by_year: dict[int, int]
    """How many of those months fall in each year of refits."""


class SlassoReport(Struct, frozen=True):
    k: int
    converged: bool
    percentiles: list[int]
    blocks: list[Shape]
    irrepresentable: Irrepresentable | None


class Chosen(Struct, frozen=True):
    """How often S-LASSO chose each block, in a month's refit and those before it."""

    months: int
    months_with_view: int
    blocks: list[TimesChosen]


class IpcaReport(Struct, frozen=True):
    r2: float
    converged: bool
    latent: int
    factors: list[str]
    premia: list[float]
    loadings: dict[str, list[float]]
    slopes: dict[str, float]


class MonthExplanation(Explanation, frozen=True):
    """What `decile explain --json` prints. `slasso` and `ipca` are None if there was no fit."""

    slasso: SlassoReport | None
    chosen: Chosen
    ipca: IpcaReport | None
    challenger: FitSummary | None


def explain_month(context: MonthContext) -> MonthExplanation:
    fitted, model = Fitted.of(context), context.forecaster.spec.model.name
    return MonthExplanation(
        **asdict(fitted.heading()),
        slasso=_slasso(fitted.slasso) if fitted.slasso else None,
        chosen=_chosen(context),
        ipca=_ipca(fitted.ipca) if fitted.ipca else None,
        challenger=None if model in (*CORE, BLEND) else context.refits.summaries[context.month].fits[model],
    )


def _slasso(fit: SlassoFit) -> SlassoReport:
    blocks = [_shape(block) for block in sorted(fit.blocks, key=lambda block: -block.norm)]
    return SlassoReport(fit.k, fit.converged, PERCENTILES.tolist(), blocks, fit.irrepresentable)


def _shape(block: ChosenBlock) -> Shape:
    ranks = PERCENTILES / 100 - 0.5
    effect = block.evaluate(ranks, ranks[:, None]) if block.kind == "surface" else block.evaluate(ranks)
    return Shape(*_named(block.label), block.norm, effect.tolist())


def _chosen(context: MonthContext) -> Chosen:
    fits = {
        month: refit.fits["slasso"]
        for month, refit in context.refits.summaries.items()
        if month <= context.month
    }
    picks = {month: fit["picked"] for month, fit in fits.items() if fit}
    counts = Counter(label for picked in picks.values() for label in picked)
    yearly = Counter((label, month.year) for month, picked in picks.items() for label in picked)
    years = sorted({month.year for month in picks})
    blocks = [
        TimesChosen(*_named(label), count, count / len(picks), {year: yearly[label, year] for year in years})
        for label, count in counts.most_common()
    ]
    return Chosen(len(picks), sum(map(bool, picks.values())), blocks)


def _named(label: str) -> tuple[str, str, str]:
    characteristic, _, kind = label.rpartition(":")
    return label, characteristic, kind


def _ipca(fit: IpcaFit) -> IpcaReport:
    instruments = ["constant", *fit.names]
    loadings = dict(zip(instruments, fit.loadings.tolist(), strict=True))
    slopes = dict(zip(instruments, fit.slopes.tolist(), strict=True))
    return IpcaReport(fit.r2, fit.converged, fit.latent, fit.columns, fit.premia.tolist(), loadings, slopes)
