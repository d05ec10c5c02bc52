"""A tracked home's tables as DataFrames."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from decile.analytics.history import Segment
from decile.analytics.records import TrackRecord
from decile.analytics.strategies import read_candidate, select_account
from decile.api.dataframes import table_frame
from decile.home import Home


@dataclass(frozen=True, eq=False)
class HomeTables:
    """One account's tables. Each is read when it is asked for, and has the columns of `decile export`."""

    synthetic: bool
    candidates: list[str]
    _record: TrackRecord = field(repr=False)
    _segments: list[Segment] = field(repr=False)
    _home: Home = field(repr=False)

    @property
    def candidate_states(self) -> dict[str, str]:
        """Each candidate's ledger state: `tracked`, `untracked`, `missing` or `damaged`."""
        candidates = self._home.reading().state.candidates
        return {name: read_candidate(self._home, frozen).state for name, frozen in candidates.items()}

    @property
    def returns(self) -> pd.Series:
        """Daily returns on a DatetimeIndex, as quantstats takes them."""
        return self.equity["return"]

    @property
    def equity(self) -> pd.DataFrame:
        return self._table("equity").set_index("day")

    @property
    def shadow_returns(self) -> pd.DataFrame:
        """Months by models, dated at each month's end: ungated, per unit leg, before costs."""
        table = self._table("shadow_returns")
        table["month"] = pd.PeriodIndex(table["month"], freq="M").to_timestamp(how="end").normalize()
        return table.pivot(index="month", columns="model", values="return")

    fills = property(lambda self: self._table("fills"))
    orders = property(lambda self: self._table("orders"))
    decisions = property(lambda self: self._table("decisions"))
    positions = property(lambda self: self._table("positions"))
    targets = property(lambda self: self._table("targets"))
    forecasts = property(lambda self: self._table("forecasts"))
    limit_breaches = property(lambda self: self._table("limit_breaches"))

    def _table(self, name: str) -> pd.DataFrame:
        return table_frame(name, self._record, self._segments)


def open_home(
    path: str | os.PathLike[str],
    *,
    experiment: int | None = None,
    candidate: str | None = None,
    ungated: bool = False,
) -> HomeTables:
    """Read a home's record. Nothing is written.

    Parameters
    ----------
    path : path
        The home.
    experiment : int, optional
        An earlier experiment, in place of the current one.
    candidate : str, optional
        A candidate, in place of the traded strategy.
    ungated : bool
        The strategy's twin account, which ignores the gate.

    Returns
    -------
    HomeTables
        Since the cutoff; or in sample, for a home that has not been tracked.
    """
    home = Home.at(Path(path))
    record, segments = select_account(home, experiment=experiment, candidate=candidate, ungated=ungated)
    journal = record.journal if record.journal.ledger.path == home.ledger_file else home.reading()
    return HomeTables(record.synthetic, list(journal.state.candidates), record, segments, home)
