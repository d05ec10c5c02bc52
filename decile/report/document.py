"""The report as one document. Returns are decimals, and what is unknown is null."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from config.errors import DecileError
from decile.analytics.common_periods import CommonPeriod
from decile.analytics.side_by_side import ListedStrategy
from decile.home import Home
from decile.report.answers import stopping
from decile.report.halts import Halt, acceptances, halt_history
from decile.report.history import History, read_history
from decile.report.keeping import KeepingHome
from decile.report.record import RecordReport
from decile.report.research import Research, research_section
from decile.research.comparison import Comparison, saved_comparison
from decile.snapshot.record import Answer, Snapshot
from decile.snapshot.taking import take_snapshot
from state.events import Accepted
from state.journal import Journal


class Report(Struct, frozen=True):
    """What `decile report --json` prints. The page is rendered from it, and so can show nothing else."""

    home: str
    made_at: datetime
    readable: bool
    synthetic: bool
    lacks: list[str]
    status: Snapshot
    running: Answer
    stopping: Answer
    record: RecordReport | None
    strategies: list[ListedStrategy]
    common_periods: list[CommonPeriod]
    halts: list[Halt]
    accepted: list[Accepted]
    comparison: Comparison | None
    research: Research | None = None


def report_document(
    home: Home, experiment: int | None = None, *, backtest: bool = False, research: bool = False
) -> Report:
    """Report on the current experiment, an earlier one, or the latest backtest."""
    keeping = home if isinstance(home, KeepingHome) else KeepingHome(home.path, home.clock)
    document = assemble(keeping, read_history(keeping, experiment, backtest), keeping.journal)
    if research and document.record:
        return replace(document, research=research_section(keeping, document.record))
    return document


def assemble(home: Home, history: History, read: Callable[[], Journal]) -> Report:
    """Join a history to the snapshot of this instant. It works whatever is broken."""
    now, comparison, journal = take_snapshot(home, read), saved_comparison(home), None
    with suppress(DecileError, OSError):
        journal = read()
    if not now.readable:
        history = History()
    lacks = f"{history.lacks} {'' if history.cause in now.problems else history.cause}".strip()
    return Report(
        home=home.path.name,
        made_at=now.at,
        readable=now.readable,
        synthetic=history.synthetic or now.synthetic or bool(comparison and comparison.synthetic),
        lacks=[lacks] if lacks else [],
        status=now,
        running=now.activity,
        stopping=stopping(now),
        record=history.record,
        strategies=list(history.strategies),
        common_periods=list(history.common_periods),
        halts=halt_history(home, journal),
        accepted=acceptances(journal),
        comparison=comparison,
    )
