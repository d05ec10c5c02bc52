"""The slow part of the report, which fits the latest month's models again and scans for breaks."""

from dataclasses import replace

from msgspec import Struct
from msgspec.structs import asdict

from config.errors import DecileError
from config.months import Month
from decile.experiment.month_context import MonthContext, month_context
from decile.home import Home
from decile.report.record import RecordReport
from decile.research.explain import MonthExplanation, SlassoReport, explain_month
from decile.research.regimes import ScanReport, scan_report
from signals.registry import is_users


class Shapes(SlassoReport, frozen=True):
    """S-LASSO's fit in the last month in which it chose something."""

    month: Month


class Research(Struct, frozen=True):
    problem: str | None = None
    regimes: ScanReport | None = None
    models: MonthExplanation | None = None
    shapes: Shapes | None = None


def research_section(home: Home, record: RecordReport) -> Research:
    """Research on what the record's last decision could see, so that it respects the seal as that did."""
    try:
        if is_users(home.settings.model.name):
            raise DecileError(
                "The research refits the models, and a report never runs your code. Use `decile explain`."
            )
        if home.settings.differences(record.spec.values | {"model.source": {}}):
            raise DecileError("The research uses decile.toml, which no longer holds this record's spec.")
        context = month_context(home, record.models_month)
        regimes = scan_report(context.market.before(context.month).factors, home.settings.regimes)
        models = explain_month(context)
        return Research(None, regimes, models, _shapes(context, models))
    except DecileError as error:
        return Research(str(error))


def _shapes(context: MonthContext, latest: MonthExplanation) -> Shapes | None:
    refits = context.refits.summaries
    months = [m for m in refits if m <= context.month and refits[m].shadows["slasso"].has_view]
    if not months:
        return None
    explained = latest if months[-1] == context.month else explain_month(replace(context, month=months[-1]))
    return Shapes(**asdict(explained.slasso), month=explained.month) if explained.slasso else None
