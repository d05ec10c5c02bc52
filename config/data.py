"""Settings for where the data is. None is part of the spec."""

from datetime import date
from typing import Any, Literal

from pydantic import Field, field_validator

from config.section import Section


class MarketSettings(Section):
    """The market folder."""

    folder: str = Field("market", description="Absolute, or relative to the home.")
    columns: dict[str, str] = Field(
        default_factory=dict, description='Your name for a column, such as { "prices.close" = "PRC" }.'
    )
    date_order: Literal["auto", "dmy", "mdy", "ymd"] = Field(
        "auto", description="`dmy`, `mdy` or `ymd`, for a column in which every date is like 01/02/2024."
    )
    decimal: Literal["auto", ".", ","] = Field(
        "auto", description="`.` or `,`, for a file in which every number with a mark is like 1.234."
    )

    closed_days: tuple[date, ...] = Field(
        (), description="Days on which the exchange was shut, though its calendar has them open."
    )

    @field_validator("folder")
    @classmethod
    def _no_escapes(cls, folder: str) -> str:
        if any(character < " " for character in folder):
            raise ValueError("a backslash in double quotes is an escape, so put the path in single quotes")
        return folder

    @field_validator("columns", mode="before")
    @classmethod
    def _dotted(cls, columns: Any) -> Any:
        """Without its quotes, `prices.close = "PRC"` is a table within a table."""
        if not isinstance(columns, dict):
            return columns
        flat: dict[str, Any] = {}
        for key, value in columns.items():
            flat |= {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
        return flat
