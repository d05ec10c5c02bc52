"""Cross-sections and fitting windows, built from as-of views."""

import numpy as np

from config.cache import Cache
from config.errors import BadInputError
from config.months import Month
from config.spec import Spec
from market.arrays import Floats, Ints, compound, digest
from market.store import page_out
from market.view import Market
from signals.characteristics import Stocks, measure, rank
from signals.model import CrossSection, Sample, Window
from signals.states import states_of
from signals.universe import select_universe

WARM_UP_MONTHS = 13
"""Twelve monthly returns need thirteen month ends."""


class Panel:
    """The models' inputs for one market and spec. Each month is built from its own view, once."""

    def __init__(self, market: Market, spec: Spec, cache: Cache | None = None) -> None:
        self._cache = (cache or Cache()).during(market.stamp if cache else "")
        self.market = market
        self.spec = spec
        self._universes: dict[Month, Ints] = {}
        self._past_months: dict[Month, tuple[Floats, Floats]] = {}
        self._sections: dict[Month, CrossSection] = {}
        self._samples: dict[tuple[Month, float], Sample] = {}

    @property
    def first_label(self) -> Month:
        return max(Month.of(self.market.first_day) + WARM_UP_MONTHS, self.market.factors.first)

    @property
    def first_forecast(self) -> Month:
        """With regimes on, the window ends a month earlier, because it needs published factors."""
        return self.first_label + self.spec.signals.window_months + int(self.spec.regimes.enabled)

    def stocks(self, month: Month) -> Stocks:
        view = self.market.before(month)
        if month not in self._universes:
            self._universes[month] = select_universe(view, month, self.spec.universe)
        return Stocks(view, month, self._universes[month], self._past_months)

    def section(self, month: Month) -> CrossSection:
        if month not in self._sections:
            stocks, names = self.stocks(month), self.spec.characteristics
            securities, columns = stocks.view.securities, stocks.columns
            ids = tuple(securities.ids[column] for column in columns.tolist())
            key = digest("ranks", month, stocks.view.last_day, names, columns)
            kept = self._cache.get(key, tuple[bytes, bytes], lambda: _ranks(stocks, names))
            z, missing = (
                np.frombuffer(*each).reshape(len(ids), len(names))
                for each in zip(kept, (float, bool), strict=True)
            )
            industry = securities.industry[columns]
            if month.number % 3 == 0:
                page_out()
            fingerprint = digest(month, ids, names, z, missing, stocks.cap, industry)
            self._sections[month] = CrossSection(
                month,
                ids,
                columns,
                stocks.cap,
                industry,
                names,
                z,
                missing,
                rank(stocks.cap),
                fingerprint,
                states_of(stocks.view, month),
            )
        return self._sections[month]

    def earned(self, month: Month) -> Floats:
        """The total return in `month` of each stock in its cross-section, up to its last price."""
        view = self.market.before(month + 1)
        return compound(view.prices.get_holding_returns(view.rows(month), self.section(month).columns))

    def label(self, month: Month, bill: float) -> Floats:
        """What the models are fitted on: the excess return, winsorised."""
        earned, tail = self.earned(month), self.spec.signals.winsorise
        label: Floats = np.clip(earned, *np.quantile(earned, [tail, 1 - tail])) - bill
        return label

    def window_months(self, month: Month) -> list[Month]:
        """The months that the fit for `month` learns from. Late factors can make it short, or empty."""
        last = month - 1
        if self.spec.regimes.enabled:
            last = min(last, self.market.before(month).factors.last)
        return max(self.first_label, last - (self.spec.signals.window_months - 1)).through(last)

    def window(self, month: Month, premia: dict[str, float]) -> Window:
        """The window for `month`, with the regime's factors and their premia (none with regimes off)."""
        self.require_history(month)
        factors, months = self.market.before(month).factors, self.window_months(month)
        samples = tuple(self._sample(past, factors.bill_rate(past)) for past in months)
        chosen = [factors.names.index(name) for name in premia]
        returns = factors.rows(months)[:, chosen] if premia else np.empty((len(months), 0))
        return Window(samples, tuple(premia), returns, np.array(list(premia.values())))

    def require_history(self, month: Month, first: Month | None = None) -> None:
        """Refuse a month before `first`, which is by default the first that can be forecast."""
        if month < (first or self.first_forecast):
            needed = self.first_forecast.since(Month.of(self.market.first_day))
            raise BadInputError(
                f"Too little history for a forecast in {month}: the prices start on {self.market.first_day}, "
                f"and the first forecast, for {self.first_forecast}, needs {needed} months of them. Add earlier "
                "prices, or lower signals.window_months."
            )

    def _sample(self, month: Month, bill: float) -> Sample:
        if (month, bill) not in self._samples:
            section, label = self.section(month), self.label(month, bill)
            self._samples[month, bill] = Sample(section, label, digest(section.digest, label))
        return self._samples[month, bill]


def _ranks(stocks: Stocks, names: tuple[str, ...]) -> tuple[bytes, bytes]:
    """Stocks by characteristics, as the cache keeps them: the ranks, and which stand for no value."""
    values = measure(stocks, names)
    return np.column_stack([rank(column) for column in values.T]).tobytes(), (~np.isfinite(values)).tobytes()
