"""A month's regime and forecasts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from config.cache import Cache
from config.codec import to_msgpack
from config.errors import ModelError
from config.months import Month
from config.spec import Spec
from market.arrays import digest
from market.view import Market
from signals.breaks import BreakScanner
from signals.model import CrossSection, FitSummary, Model, Window
from signals.panel import Panel
from signals.registry import is_users, make_model, model_identity
from signals.threads import one_thread
from state.records import Regime
from strategy.ranking import Ranking
from strategy.risk_model import RiskModel
from strategy.targets import UNBARRED, Barred, Problem, Rule, Targets


@dataclass(frozen=True)
class Fit:
    forecast: list[float] | None
    summary: FitSummary


def find_unscored(fits: Mapping[str, Fit], section: CrossSection) -> dict[str, list[str]]:
    """By model, the ids in `section` that have no value for any characteristic that the fit uses.

    A fit uses the characteristics that its summary names under `picked`, or all of them if it names none.
    """
    unscored = {}
    for name, fit in fits.items():
        picked = fit.summary.get("picked")
        inputs = {term.partition(":")[0] for term in picked} if isinstance(picked, dict) else set()
        if not inputs or not inputs <= set(section.names):
            inputs = set(section.names)
        columns = [section.names.index(characteristic) for characteristic in inputs]
        if indexes := np.flatnonzero(section.missing[:, columns].all(axis=1)).tolist():
            unscored[name] = [section.ids[index] for index in indexes]
    return unscored


class Forecaster:
    def __init__(
        self, market: Market, spec: Spec, cache: Cache | None = None, *, tolerates: bool = False
    ) -> None:
        self.tolerates = tolerates
        self.market = market
        self.spec = spec
        self.cache = cache or Cache()
        # A user's model can read files that no key covers, so its fits are never written to disk.
        self._user_fits = Cache()
        self.panel = Panel(market, spec, self.cache)
        self._scanner = BreakScanner(spec.regimes)
        self._regimes: dict[Month, Regime] = {}
        self._models: dict[str, Model] = {}
        self._risk: dict[Month, RiskModel] = {}

    def regime(self, month: Month) -> Regime | None:
        if not self.spec.regimes.enabled:
            return None
        if month not in self._regimes:
            factors = self.market.before(month).factors
            key = digest("regime", self.spec.regimes.model_dump_json(), factors.first, factors.returns)
            self._regimes[month] = self.cache.get(key, Regime, lambda: self._scan(month))
        return self._regimes[month]

    def window(self, month: Month) -> Window:
        self.panel.require_history(month)
        regime = self.regime(month)
        return self.panel.window(month, regime.premia if regime else {})

    def fingerprint(self, month: Month) -> str:
        """Of all the data that the month's models see."""
        return _fingerprint(self.window(month), self.panel.section(month))

    def risk(self, month: Month) -> RiskModel:
        """The risk model of the month's universe, as of its decision."""
        if month not in self._risk:
            stocks = self.panel.stocks(month)
            with one_thread():
                self._risk[month] = RiskModel.fit(stocks.view, stocks.columns, stocks.cap)
        return self._risk[month]

    def problem(self, month: Month, ranking: Ranking, held: Mapping[str, float], barred: Barred) -> Problem:
        """What a portfolio rule may see for `month`."""
        return Problem(ranking, held, barred, self.market.before(month), lambda: self.risk(month))

    def targets(
        self,
        rule: Rule,
        month: Month,
        ranking: Ranking | None,
        held: Mapping[str, float],
        barred: Barred = UNBARRED,
    ) -> Targets:
        """The month's book by `rule`. With no view there is none."""
        return rule.targets(self.problem(month, ranking, held, barred)) if ranking else Targets()

    def fit(self, name: str, month: Month) -> Fit:
        """One model's forecasts. A user's that fails raises, unless this forecaster `tolerates` it."""
        if name not in self._models:
            self._models[name] = self._make_model(name)
        model, today = self._models[name], self.panel.section(month)
        every = getattr(model, "refit_months", 1)
        window = self.window(max(self.panel.first_forecast, month - month.index % every))
        if len(window.samples) < self.spec.signals.window_months:
            return Fit(None, {})
        states = [each.section.states for each in window.samples], today.states
        key = digest(model_identity(name, self.spec), _fingerprint(window, today), to_msgpack(states))
        cache = self._user_fits if is_users(name) else self.cache
        try:
            return cache.get(key, Fit, lambda: self._forecast(model, window, today))
        except ModelError as error:
            if self.tolerates:
                return Fit(None, {"failed": f"the model {name} failed: {error}"})
            raise _build_model_error(name, month, error) from error

    def under(self, spec: Spec) -> "Forecaster":
        """A forecaster for another spec, which shares with this one all the work that the two have in common."""
        other = Forecaster(self.market, spec, self.cache, tolerates=self.tolerates)
        other._user_fits = self._user_fits
        if spec.universe == self.spec.universe:
            other._risk = self._risk
        inputs = [
            (each.universe, each.signals, each.regimes, each.characteristics) for each in (spec, self.spec)
        ]
        if inputs[0] == inputs[1]:
            other.panel, other._regimes = self.panel, self._regimes
        return other

    def repeats(self, name: str, month: Month) -> bool:
        """Whether two fresh copies of a model give the same forecasts."""
        window, today = self.window(month), self.panel.section(month)
        try:
            first, second = (self._forecast(self._make_model(name), window, today).forecast for _ in range(2))
        except ModelError as error:
            raise _build_model_error(name, month, error) from error
        if first is None or second is None:
            return first == second
        return np.allclose(first, second, rtol=0, atol=1e-9 * np.ptp(first))

    def _make_model(self, name: str) -> Model:
        return make_model(name, self.spec, self.market.protected_paths)

    def _forecast(self, model: Model, window: Window, today: CrossSection) -> Fit:
        with one_thread():
            forecast = model.forecast(window, today)
        return Fit(None if forecast.values is None else forecast.values.tolist(), forecast.summary)

    def _scan(self, month: Month) -> Regime:
        scan = self._scanner.scan(self.market.before(month).factors)
        last = scan.regimes[-1]
        return Regime(list(last.factors), last.premia, last.first, [*scan.breaks], scan.log_ml, [*scan.notes])


def _fingerprint(window: Window, today: CrossSection) -> str:
    samples = [sample.digest for sample in window.samples]
    return digest(samples, window.factor_names, window.factors, window.premia, today.digest)


def _build_model_error(name: str, month: Month, cause: ModelError) -> ModelError:
    return ModelError(f"The model {name} failed for {month}: {cause}.")
