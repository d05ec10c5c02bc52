"""Settings for where the data comes from. None is part of the spec."""

from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from config.section import Section


class SyncSettings(Section):
    """`decile sync`, which builds the market folder from Alpaca, the SEC and Ken French's library."""

    source: str = Field("free", description="`free` is those three.")
    email: str = Field(
        "", description="The SEC asks for a contact address with every request. Or set DECILE_SEC_EMAIL."
    )
    sec_url: str = Field("https://www.sec.gov", description="The SEC's tickers and filing index.")
    sec_data_url: str = Field("https://data.sec.gov", description="The SEC's company records and facts.")
    french_url: str = Field(
        "https://mba.tuck.dartmouth.edu/pages/faculty/ken.french/ftp",
        description="The folder of factor zips.",
    )
    vix_url: str = Field(
        "https://cdn.cboe.com/api/global/us_indices/daily_prices/VIX_History.csv",
        description="Cboe's VIX, for the `states` table. Empty for none.",
    )
    alpaca_per_minute: int = Field(195, ge=1, description="Requests. Alpaca's free plan allows 200.")
    sec_per_second: float = Field(9, gt=0, description="Requests. The SEC blocks users who near 10.")
    timeout_seconds: float = Field(60, gt=0, le=3600, description="How long a service may stay silent.")
    backoff_seconds: float = Field(
        1, ge=0, le=3600, description="The wait before a first retry. It doubles each time."
    )
    options: dict[str, Any] = Field(default_factory=dict, description="The settings of another source.")

    @field_validator("sec_url", "sec_data_url", "french_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("Write an address that starts with https:// or http://")
        return url.rstrip("/")
