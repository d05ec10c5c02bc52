"""`decile export`"""

from pathlib import Path
from typing import Annotated

import typer

from config.errors import BadInputError
from decile.analytics.breaches import find_limit_breaches
from decile.analytics.history import chained_days, sum_unconfirmed
from decile.analytics.plausibility import list_record_leak_warnings
from decile.analytics.strategies import select_account
from decile.analytics.tables import TABLES
from decile.analytics.wording import describe_breaches, describe_unconfirmed
from decile.cli.options import HERE, BacktestOption, ExperimentOption, HomeOption, JsonOption
from decile.cli.terminal import emit, note, say
from decile.home import Home
from decile.operations.export import check_destination, export_table


def export(
    table: Annotated[str, typer.Argument(help=f"One of: {', '.join(TABLES)}.")],
    to: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file.")],
    home: HomeOption = HERE,
    experiment: ExperimentOption = None,
    backtest: BacktestOption = False,
    in_sample: Annotated[
        bool, typer.Option("--in-sample", help="The experiment's own in-sample run.")
    ] = False,
    candidate: Annotated[str | None, typer.Option(metavar="NAME", help="A candidate's record.")] = None,
    ungated: Annotated[
        bool, typer.Option("--ungated", help="The twin account that ignores the gate.")
    ] = False,
    json: JsonOption = False,
) -> None:
    check_destination(to, (".csv", ".parquet"))
    place, table = Home.at(home), table.replace("-", "_")
    if table not in TABLES:
        raise BadInputError(f"There is no table {table!r}. Choose from: {', '.join(TABLES)}.")
    if (candidate and experiment is not None) or (ungated and (in_sample or backtest)):
        raise BadInputError(
            "A candidate is no experiment, and a twin has no in-sample run. Leave one option out."
        )
    record, segments = select_account(
        place,
        experiment=experiment,
        candidate=candidate,
        ungated=ungated,
        backtest=backtest,
        in_sample=in_sample,
    )
    rows = export_table(table, record, segments, to)
    sources, days = [segment.source for segment in segments], chained_days(segments)
    breaches, unconfirmed = find_limit_breaches(record.journal, segments), sum_unconfirmed(days)
    leak_warnings = list_record_leak_warnings(record)
    if json:
        return emit(
            {
                "file": str(to),
                "rows": rows,
                "sources": sources,
                "synthetic": record.synthetic,
                "from": days[0].day if days else None,
                "to": days[-1].day if days else None,
                "limit_breaches": breaches,
                "unconfirmed": unconfirmed,
                "leak_warnings": leak_warnings,
            }
        )
    for sentence in (
        leak_warnings
        + describe_breaches("This account", breaches)
        + describe_unconfirmed("This account", unconfirmed)
    ):
        note(sentence)
    label = ", ".join(sources + ["synthetic"] * record.synthetic)
    return say(f"Wrote {rows:,} rows of {table} ({label}) to {to}")
