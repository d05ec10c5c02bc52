"""Settings for running unattended. None is part of the spec."""

from typing import Any

from pydantic import Field

from config.section import Section


class BrokerSettings(Section):
    """Where `decile run` sends orders."""

    kind: str = Field(
        "simulated", description="`simulated`, or `alpaca` for a paper account, with keys in `.env`."
    )
    tick_seconds: float = Field(60.0, gt=0, le=600, description="How often `decile run` looks for work.")
    requests_per_minute: int = Field(190, ge=1, description="Our pace. Alpaca allows 200.")
    timeout_seconds: float = Field(15.0, gt=0, le=120, description="Longest wait for one reply.")
    lag_seconds: float = Field(
        60.0, ge=15, description="How long an order must stay absent at the broker before it is sent again."
    )
    options: dict[str, Any] = Field(
        default_factory=dict, description="The settings of a broker other than these."
    )


class LimitSettings(Section):
    """Pre-trade limits on the paper account. They judge a whole plan before its first order."""

    max_order: float = Field(
        0.25, gt=0, description="Largest order that adds exposure, as a share of equity."
    )
    max_name: float = Field(0.25, gt=0, description="Largest position, as a share of equity.")
    max_orders: int = Field(2500, ge=1, description="Most orders in one plan.")
    max_price_move: float = Field(
        0.4, gt=0, description="Defer a name whose price is this far from its last close, up or down."
    )
    model_seconds: float = Field(
        300.0, gt=0, le=3000, description="Longest that your own model may take for a month."
    )


class HaltSettings(Section):
    """When the kill switch trips by itself."""

    drawdown: float = Field(0.20, gt=0, le=1, description="Fall from the peak of equity.")
    daily_loss: float = Field(0.05, gt=0, le=1, description="Loss in one day.")
    rejections: int = Field(20, ge=1, description="Names with a rejected order in one plan.")


class BackupSettings(Section):
    """The archive that the daemon writes each month."""

    folder: str = Field("", description="Where, best on another disk. Empty for none.")
    kept: int = Field(12, ge=1, description="How many of this home's archives stay there.")
