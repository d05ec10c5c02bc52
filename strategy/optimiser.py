"""The neutral book: new names come from the outer quantiles, weighted for risk and traded only where that pays.

With z the standardised score, S the monthly covariance and h the drifted book on unit legs:

    maximise  score_return z'w  -  risk_aversion / 2 w'Sw  -  cost / 2 sum |w - h|  -  penalty (excess exposures)

Each weight is a part that is kept plus a part that is added, which makes it a small sparse quadratic programme.
"""

from dataclasses import dataclass

import clarabel
import numpy as np
from scipy import sparse

from config.spec import OptimiserSettings
from market.arrays import Bools, Floats, Ints
from signals.threads import one_thread
from state.records import Substitution
from strategy.ranking import standardise
from strategy.risk_model import Exposures
from strategy.targets import Problem, Targets, unit_legs

DUST = 0.01
"""Weights under this share of the cap are dropped."""
SCALE = 1e3
"""Brings the objective, a monthly return, near to 1 for the solver's tolerances."""


@dataclass(frozen=True, eq=False)
class Choice:
    """The names that can have a weight, each on its one side, and the room that each has."""

    ids: list[str]
    side: Floats
    """1 or -1."""
    score: Floats
    keepable: Floats
    addable: Floats
    cap: float
    risk: Exposures
    soft: Floats
    """Exposures by names: beta first, then each industry if those are bounded."""
    limits: Floats
    barred: list[Substitution]


@dataclass(frozen=True)
class Optimiser:
    settings: OptimiserSettings
    quantiles: int
    cost_per_turnover: float

    def targets(self, problem: Problem) -> Targets:
        with one_thread():
            choice = self.choice(problem)
            for sign, leg in ((1, "long"), (-1, "short")):
                if (choice.keepable + choice.addable)[choice.side == sign].sum() < 1 - 1e-9:
                    return Targets({}, choice.barred, _describe_shortfall(choice, leg))
            sizes = self.solve(choice)
        if isinstance(sizes, str):
            return Targets({}, choice.barred, f"the optimiser ended with {sizes}")
        weights = (choice.side * _without_dust(sizes, choice.side, choice.cap)).tolist()
        order = np.lexsort((-choice.side * choice.score, -choice.side)).tolist()
        return Targets({choice.ids[at]: weights[at] for at in order if weights[at]}, choice.barred)

    def choice(self, problem: Problem) -> Choice:
        """Set out the programme. A name may grow only in its outer quantile, and be kept only on its half."""
        ranking, held, securities = problem.ranking, unit_legs(problem.held), problem.view.securities
        count, leg = len(ranking.ids), len(ranking.ids) // self.quantiles
        cap, side, in_leg = self.settings.max_weight / max(leg, 1), np.zeros(count), np.zeros(count, bool)
        barred = []
        for sign, name, out in ((1, "long", problem.barred.long), (-1, "short", problem.barred.short)):
            half = ranking.select_eligible(sign, leg)
            barred += [
                Substitution(name, ranking.ids[at], None) for at in half[:leg] if ranking.ids[at] in out
            ]
            side[half], in_leg[half[:leg]] = sign, True
        allowed = [
            id_ in securities.column
            and id_ not in (problem.barred.long if sign > 0 else problem.barred.short)
            for id_, sign in zip(ranking.ids, side.tolist(), strict=True)
        ]
        keepable = (side * [held.get(id_, 0.0) for id_ in ranking.ids]).clip(0, cap)
        places = np.flatnonzero((in_leg | (keepable > 0)) & allowed)
        ids, columns = securities.find(ranking.ids[at] for at in places.tolist())
        risk = problem.risk().exposures(columns)
        soft, limits = self._soft_bounds(risk.beta, securities.industry[columns])
        score, addable = standardise(ranking.scores)[places], (in_leg * (cap - keepable))[places]
        return Choice(ids, side[places], score, keepable[places], addable, cap, risk, soft, limits, barred)

    def solve(self, choice: Choice) -> Floats | str:
        """The size of each name's weight, or the solver's word for its failure.

        The variables are the kept and added parts, then the factor exposures, then each soft bound's excess.
        """
        kept, added = np.flatnonzero(choice.keepable), np.flatnonzero(choice.addable)
        owner, room = np.append(kept, added), np.append(choice.keepable[kept], choice.addable[added])
        parts, factors, softs = len(owner), choice.risk.loadings.shape[1], len(choice.limits)
        side, aversion = choice.side[owner], self.settings.risk_aversion
        trading = np.where(np.arange(parts) < len(kept), -0.5, 0.5) * self.cost_per_turnover
        gain = self.settings.score_return * side * choice.score[owner]
        linear = np.concatenate([trading - gain, np.zeros(factors), np.full(softs, self.settings.penalty)])
        if not (np.isfinite(choice.risk.specific).all() and np.isfinite(linear).all()):
            return "a risk model that is not finite"

        first, second = np.nonzero(np.triu(owner[:, None] == owner))
        exposed = np.arange(parts, parts + factors)
        curvature = aversion * np.append(choice.risk.specific[owner[first]], np.ones(factors))
        places = np.append(first, exposed), np.append(second, exposed)
        quadratic = sparse.csc_array((SCALE * curvature, places), shape=(len(linear), len(linear)))

        soft, excess = choice.soft[:, owner] * side, -np.eye(softs)
        general = np.block(
            [
                [np.array([side > 0, side < 0]), np.zeros((2, factors + softs))],
                [choice.risk.loadings[owner].T * side, -np.eye(factors), np.zeros((factors, softs))],
                [np.vstack([soft, -soft]), np.zeros((2 * softs, factors)), np.vstack([excess, excess])],
                [np.zeros((softs, parts + factors)), excess],
            ]
        )
        box = sparse.eye_array(parts, len(linear), format="csr")
        rows = sparse.vstack([sparse.csr_array(general), box, -box], format="csr").tocsc()
        bounds = [
            np.ones(2),
            np.zeros(factors),
            choice.limits,
            choice.limits,
            np.zeros(softs),
            room,
            np.zeros(parts),
        ]
        cones = [clarabel.ZeroConeT(2 + factors), clarabel.NonnegativeConeT(3 * softs + 2 * parts)]
        options = clarabel.DefaultSettings()
        options.verbose, options.direct_solve_method = False, "qdldl"
        found = clarabel.DefaultSolver(
            quadratic, SCALE * linear, rows, np.concatenate(bounds), cones, options
        ).solve()
        if found.status != clarabel.SolverStatus.Solved:
            return str(found.status)
        return np.bincount(owner, np.clip(found.x[:parts], 0, room), len(choice.ids)).astype(float)

    def _soft_bounds(self, beta: Floats, industry: Ints) -> tuple[Floats, Floats]:
        groups = np.unique(industry[industry >= 0]) if self.settings.max_industry else industry[:0]
        limits = np.append(self.settings.max_beta, np.full(len(groups), self.settings.max_industry))
        return np.vstack([beta, groups[:, None] == industry]), limits


def _describe_shortfall(choice: Choice, leg: str) -> str:
    if any(substitution.side == leg for substitution in choice.barred):
        return f"too many names are barred to fill the {leg} leg"
    return f"the score separates too few stocks to fill the {leg} leg within optimiser.max_weight"


def _without_dust(sizes: Floats, side: Floats, cap: float) -> Floats:
    """Drop the tiny weights, and share them out among those of their leg that have room under the cap."""
    sizes = np.where(sizes < DUST * cap, 0.0, sizes)
    legs: list[Bools] = [side > 0, side < 0]
    for leg in legs:
        room = np.minimum(sizes, cap - sizes).clip(0) * leg
        if room.any():
            sizes += room * min((1 - sizes[leg].sum()) / room.sum(), 1)
        sizes[leg] /= sizes[leg].sum()
    return sizes
