"""S-LASSO on a window of months: the target, the choice of basis size, and the fit."""

from config.errors import BadInputError
from config.models import SlassoSettings
from market.arrays import Ints
from signals.model import CrossSection, Forecast, Window
from signals.slasso.dictionary import PARTNER, Block, HermiteDictionary
from signals.slasso.fit import ChosenBlock, SlassoFit
from signals.slasso.gram import SlidingGram
from signals.slasso.irrepresentable import irrepresentable
from signals.slasso.moments import Moments
from signals.slasso.selection import Bic, Criterion, HeldOutError, most_terms
from signals.slasso.steps import Steps, refit, tune
from signals.slasso.target import factor_exposures, window_moments
from signals.threads import one_thread

MAX_TERMS = 10_000
"""The Gram matrix of so many takes 800 MB."""

MAX_VALIDATED_TERMS = 150
"""Held-out error gives no sign of when to stop, so under it step 1 ends here."""


class Slasso:
    """Keeps its Gram matrices between calls, so fitting months in order is the quick way."""

    def __init__(self, settings: SlassoSettings, partner: str | None = PARTNER) -> None:
        self.settings, self.partner = settings, partner
        self._use(())

    def forecast(self, window: Window, today: CrossSection) -> Forecast:
        return self.fit(window).forecast(today)

    def fit(self, window: Window) -> SlassoFit:
        if (names := window.samples[0].section.names) != self._dictionary.names:
            self._use(names)
        with one_thread():
            select = self._by_bic if self.settings.selection == "bic" else self._by_validation
            return self._report(*select(window))

    def _by_bic(self, window: Window) -> tuple[int, Steps, Moments]:
        moments = window_moments(self._fitted, window)
        return *self._tune(moments, Bic(moments), most_terms(moments)), moments

    def _by_validation(self, window: Window) -> tuple[int, Steps, Moments]:
        fitted, held_out = self._split(window)
        k, tuned = self._tune(fitted, HeldOutError(held_out), min(most_terms(fitted), MAX_VALIDATED_TERMS))
        whole = self._at(k, fitted).pooled(self._at(k, held_out))
        return k, refit(whole, self._terms(k), tuned), whole

    def _use(self, names: tuple[str, ...]) -> None:
        all_pairs = self.settings.interactions == "all"
        dictionary = HermiteDictionary(names, self.settings.max_basis, self.partner, all_pairs=all_pairs)
        if all_pairs and dictionary.width > MAX_TERMS:
            raise BadInputError(
                f"All pairs of {len(names)} characteristics make {dictionary.width:,} terms, and the limit is "
                f"{MAX_TERMS:,}. Choose fewer, or lower slasso.max_basis."
            )
        self._dictionary = dictionary
        self._fitted, self._held_out = SlidingGram(self._dictionary), SlidingGram(self._dictionary)
        sizes = range(self.settings.min_basis, self.settings.max_basis + 1)
        self._blocks = {k: self._dictionary.blocks(k) for k in sizes}

    def _at(self, k: int, moments: Moments) -> Moments:
        return moments.leading(self._dictionary.width_at(k))

    def _terms(self, k: int) -> list[Ints]:
        return [block.terms for block in self._blocks[k]]

    def _split(self, window: Window) -> tuple[Moments, Moments]:
        """The last months are held out, or half of a window too short to spare them."""
        cut = len(window.samples) - min(self.settings.validation_months, len(window.samples) // 2)
        self._fitted.move_to(window.samples[:cut], known=self._held_out.months)
        self._held_out.move_to(window.samples[cut:])
        exposures = factor_exposures(self._fitted.months + self._held_out.months, window.factors)
        return self._fitted.moments(exposures[:cut]), self._held_out.moments(exposures[cut:])

    def _tune(self, moments: Moments, criterion: Criterion, max_terms: int) -> tuple[int, Steps]:
        """The best basis size. Sizes that choose the same lines can tie, and then the smallest wins."""
        allow_empty = self.settings.allow_empty
        steps = {
            k: tune(self._at(k, moments), self._terms(k), criterion, max_terms, allow_empty)
            for k in self._blocks
        }
        return min(steps.items(), key=lambda item: item[1].score)

    def _report(self, k: int, steps: Steps, moments: Moments) -> SlassoFit:
        coefficients = steps.second.dense(self._dictionary.width)

        def chosen(block: Block) -> ChosenBlock:
            shape = (k, k) if block.kind == "surface" else (-1,)
            return ChosenBlock(
                block.characteristic, block.kind, coefficients[block.terms].reshape(shape), block.partner
            )

        blocks = tuple(chosen(block) for block in self._blocks[k] if coefficients[block.terms].any())
        return SlassoFit(
            k,
            steps.first.penalty,
            steps.second.penalty,
            blocks,
            steps.converged,
            irrepresentable(self._at(k, moments), steps.second),
        )
