"""The model that fits nothing: it ranks by one characteristic as it is."""

from dataclasses import dataclass

from signals.model import CrossSection, Forecast, Window

NOMINAL_SPREAD = 0.01
"""The monthly return that is put between the lowest rank and the highest, since a score forecasts none."""


@dataclass(frozen=True)
class Score:
    column: str
    sign: int

    def forecast(self, window: Window, today: CrossSection) -> Forecast:
        slope = self.sign * NOMINAL_SPREAD
        return Forecast.of(
            slope * today.z[:, today.names.index(self.column)], {"picked": {self.column: slope}}
        )
