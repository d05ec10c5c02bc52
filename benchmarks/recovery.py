"""How often S-LASSO and FNW find an interaction among 300 candidates, on seeded synthetic draws.

Run `python -m benchmarks.recovery [DRAWS]`. It exits 1 if a rate is outside its bounds.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from market.arrays import Floats
from signals.challengers.fnw import SplineDictionary, select_splines
from signals.characteristics import rank
from signals.slasso.dictionary import PARTNER, Block, HermiteDictionary
from signals.slasso.moments import Moments
from signals.slasso.selection import Bic, most_terms
from signals.slasso.steps import Steps, tune
from signals.threads import one_thread

DRAWS, ROWS, COVARIATES, BASIS = 200, 200, 300, 2
LOW, HIGH = -0.7, 1.75

NAMES = tuple(PARTNER if number == 4 else f"x{number}" for number in range(1, COVARIATES + 1))
"""x4 is every interaction's partner."""

INTERACTIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "sin(x3 + x4)": lambda x3, x4: np.sin(x3 + x4),
    "x3 x4": lambda x3, x4: x3 * x4,
}

BOUNDS = {
    ("S-LASSO", "sin(x3 + x4)"): (0.85, 1.0),
    ("S-LASSO", "x3 x4"): (0.95, 1.0),
    ("FNW", "sin(x3 + x4)"): (0.0, 0.25),
    ("FNW", "x3 x4"): (0.95, 1.0),
}

Method = tuple[str, Floats, Sequence[Block], Callable[[Moments], Steps]]


def methods(x: Floats) -> Iterator[Method]:
    """Each method's name, terms, blocks and solver, for covariates by rows.

    A product depends on where zero is. FNW multiplies the covariates as drawn. On a market it has only
    their ranks, so that variant is measured too.
    """
    z = np.array([rank(covariate) for covariate in x])
    hermite, splines = HermiteDictionary(NAMES, BASIS), SplineDictionary(NAMES)
    blocks = hermite.blocks(BASIS)
    products = [rank(product) for product in np.delete(x, 3, axis=0) * x[3]]

    def slasso(moments: Moments) -> Steps:
        return tune(moments, [block.terms for block in blocks], Bic(moments), most_terms(moments))

    def fnw(moments: Moments) -> Steps:
        return select_splines(moments, splines)

    yield "S-LASSO", hermite.expand(z.T, z[3], np.isnan(z.T)), blocks, slasso
    yield "FNW", splines.splines(np.vstack([z, *products])), splines.blocks, fnw
    yield "FNW on ranks", splines.expand(z.T, z[3], np.isnan(z.T)), splines.blocks, fnw


def recovered(seed: int) -> Iterator[tuple[tuple[str, str], bool]]:
    """Whether each method keeps the block for x3 with x4, under each interaction."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(LOW, HIGH, (COVARIATES, ROWS))
    c = (x - (LOW + HIGH) / 2) / ((HIGH - LOW) / 12**0.5)
    rest = c[0] + 2 * np.exp(-(c[1] ** 2) / 2) + 0.6 * rng.normal(size=ROWS)
    for method, terms, blocks, solve in methods(x):
        terms -= terms.mean(axis=1, keepdims=True)
        gram = terms @ terms.T / ROWS
        sought = next(block for block in blocks if block.label == "x3:surface")
        for name, interaction in INTERACTIONS.items():
            y = rest + interaction(x[2], x[3])
            steps = solve(Moments(gram, terms @ y / ROWS, float(y.var()), ROWS))
            if not steps.converged:
                raise ArithmeticError(f"{method} did not converge on draw {seed}.")
            yield (method, name), sought.terms[0] in steps.second.terms


def recovery_rates(draws: int) -> dict[tuple[str, str], float]:
    found: Counter[tuple[str, str]] = Counter()
    with one_thread():
        for seed in range(draws):
            found.update({case: int(kept) for case, kept in recovered(seed)})
    return {case: count / draws for case, count in found.items()}


def main(draws: int) -> int:
    print(f"Synthetic data: {draws} seeded draws of {ROWS} rows and {COVARIATES} covariates.")
    missed = False
    for case, rate in recovery_rates(draws).items():
        low, high = BOUNDS.get(case, (0.0, 1.0))
        within = low <= rate <= high
        verdict = f"{'within' if within else 'OUTSIDE'} {low:.0%} to {high:.0%}" if case in BOUNDS else ""
        print(f"{case[0]:<14}{case[1]:<14}{rate:>7.1%}  {verdict}".rstrip())
        missed |= not within
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else DRAWS))
