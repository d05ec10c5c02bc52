"""Input just past each stated limit, refused by a real process."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.processes import decile, require
from benchmarks.tables import Row, cost
from config.spec import MAX_CHARACTERISTICS
from market.io import files, french, listings, price_table, tables
from tests.homes import write_small_market


def run(bench: Bench) -> Iterator[Row]:
    plain = write_small_market(bench.folder())
    for limit, unit, spoil in [
        (files.MAX_ROWS, "rows", _too_many_rows),
        (files.MAX_COLUMNS, "columns", _too_many_columns),
        (listings.MAX_LISTINGS, "listings", _too_many_listings),
        (price_table.MAX_CELLS, "days x listings", _too_many_cells),
        (tables.MAX_RECORD_VALUES, "values of characteristics", _too_many_values),
        (french.MAX_BYTES, "bytes of factors", _too_long_a_factor_file),
    ]:
        market = shutil.copytree(plain, bench.folder() / "market")
        spoil(market, limit)
        yield _refused(limit, unit, bench.home(market))
    names = ",".join(f"own{number}" for number in range(MAX_CHARACTERISTICS + 1))
    setting = f"signals.characteristics={names}"
    yield _refused(MAX_CHARACTERISTICS, "characteristics", bench.home(plain), "--set", setting)


def _refused(limit: int, unit: str, home: Path, *options: str) -> Row:
    usage = decile(home, "backtest", *options, code=2)
    require(
        f"{limit:,}" in usage.err, f"The refusal does not name the limit of {limit:,} {unit}: {usage.err}"
    )
    return Row(
        "Refusals (wall time)", {"Past the limit of": f"{limit:,} {unit}", "`backtest` exits in": cost(usage)}
    )


def _too_many_rows(market: Path, limit: int) -> None:
    _write_blank(market / "prices.parquet", ["date"], limit + 1)


def _too_many_columns(market: Path, limit: int) -> None:
    _write_blank(market / "characteristics.parquet", ["date", "id", *map(str, range(limit))], 1)


def _too_many_values(market: Path, limit: int) -> None:
    _write_blank(market / "characteristics.parquet", ["date", "id", *map(str, range(100))], limit // 100 + 1)


def _too_many_listings(market: Path, limit: int) -> None:
    _list(market, limit + 1)


def _too_many_cells(market: Path, limit: int) -> None:
    days = np.busday_offset("2000-01-03", np.arange(6000))
    _list(market, limit // len(days) + 1)
    values = dict.fromkeys(["id", "close", "volume", "shares"], np.ones(len(days), int))
    pq.write_table(pa.table({"date": days} | values), market / "prices.parquet")


def _too_long_a_factor_file(market: Path, limit: int) -> None:
    (market / f"{french.MOMENTUM}.csv").write_bytes(b" " * (limit + 1))


def _list(market: Path, count: int) -> None:
    path = market / "securities.parquet"
    copies = pq.read_table(path).take(np.zeros(count, int))
    pq.write_table(copies.set_column(0, "id", pa.array(np.arange(count))), path)


def _write_blank(path: Path, names: list[str], rows: int) -> None:
    """Empty cells take no room, on disk or in memory."""
    pq.write_table(pa.table(dict.fromkeys(names, pa.nulls(rows))), path)
