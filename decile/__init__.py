"""Decile: monthly long-short paper trading that can be trusted.

Each public name is imported when it is first used, because `decile halt` must not wait for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from config.errors import BadInputError, DecileError, LedgerError, ModelError, RefusedError, ServiceError

if TYPE_CHECKING:
    from decile.api.dataframes import BacktestResult, PanelData, TearSheet
    from decile.api.estimators.ipca import IPCA
    from decile.api.estimators.scan import BreakScan
    from decile.api.estimators.slasso import SLASSO
    from decile.api.functions import backtest, diagnose, load_factors, load_panel, synthetic_market
    from decile.api.home_tables import HomeTables, open_home
    from decile.api.models import CrossSection, Forecast, Model, Window

__all__ = [
    "IPCA",
    "SLASSO",
    "BacktestResult",
    "BadInputError",
    "BreakScan",
    "CrossSection",
    "DecileError",
    "Forecast",
    "HomeTables",
    "LedgerError",
    "Model",
    "ModelError",
    "PanelData",
    "RefusedError",
    "ServiceError",
    "TearSheet",
    "Window",
    "backtest",
    "diagnose",
    "load_factors",
    "load_panel",
    "open_home",
    "synthetic_market",
]

_MODULES = {
    "BreakScan": "estimators.scan",
    "IPCA": "estimators.ipca",
    "SLASSO": "estimators.slasso",
    **dict.fromkeys(["HomeTables", "open_home"], "home_tables"),
    **dict.fromkeys(["CrossSection", "Forecast", "Model", "Window"], "models"),
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'decile' has no attribute {name!r}")
    return getattr(import_module(f"decile.api.{_MODULES.get(name, 'functions')}"), name)


def __dir__() -> list[str]:
    return list(__all__)
