"""Writing a download as the tables of a market folder."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from config.errors import BadInputError
from config.progress import Progress
from market.io.tables import LAYOUTS, MAX_RECORD_VALUES
from market.rulebook.endings import MAX_DELISTING_RETURN
from market.vendors.download import Download, Table
from market.vendors.histories import Check, Columns, Histories
from market.vendors.target import STORED

GROUP_ROWS = 2**19
AMOUNTS = ("close", "volume", "shares", "split", "dividend")
DESCRIPTION = ("symbol", "name", "kind", "company", "sic", "delisting_return")
MAX_DIFFERING, FEW = 0.1, 20
NO_COUNTS = (
    "The prices have no share counts, without which no stock can be in a universe. Import them too: SF1 with "
    "Sharadar's, SHROUT with CRSP's, or else a file with the columns date, ticker and shares."
)


def write_download(download: Download, staging: Path, progress: Progress) -> Check:
    """Write the tables to which this import has added."""
    listings, check = _listings(download), Check()
    if len(download.daily("day")):
        companies = listings.loc[listings["kind"].fillna("common") == "common", "company"].dropna()
        histories = Histories(download, companies)
        _write_prices(download, histories, staging / "prices.parquet", progress)
        _write(
            _securities(download, listings.reindex(histories.listings)),
            download,
            staging / "securities.parquet",
        )
        check = histories.check
    for table, name in STORED.items():
        if any(frame["file"].iloc[0] for frame in download.tables[table]):
            frame = listings.reset_index() if table == "listings" else _merged(download, table, listings)
            _write(frame, download, staging / f"{name}.parquet")
    return check


def _listings(download: Download) -> pd.DataFrame:
    """By number, the latest that is known of each."""
    rows = download.table("listings", "listing", "as_of", *DESCRIPTION)
    rows["as_of"] = pd.to_datetime(rows["as_of"])
    return (
        rows.sort_values(["as_of", "file"], kind="stable").groupby("listing")[["as_of", *DESCRIPTION]].last()
    )


def _securities(download: Download, listings: pd.DataFrame) -> pd.DataFrame:
    download.convert(
        "listings of no stated kind, taken for common stocks", listings["kind"].isna().to_numpy()
    )
    sic, final = listings["sic"].astype(float), listings["delisting_return"].astype(float)
    download.left_out["delisting returns above 400%"] += int((final > MAX_DELISTING_RETURN).sum())
    texts = listings[["symbol", "name", "kind", "company"]].astype("str").fillna({"kind": "common"})
    texts["symbol"] = texts["symbol"].fillna(pd.Series(download.ids, dtype="str"))
    numbers = {
        "sic": sic.where(sic.between(100, 9998)),
        "delisting_return": final.where(final <= MAX_DELISTING_RETURN),
    }
    return texts.assign(**numbers).reset_index(names="listing")


def _merged(download: Download, table: Table, listings: pd.DataFrame) -> pd.DataFrame:
    """One row for each key, with the latest value of each column."""
    rows = download.table(table)
    if table == "links":
        return rows[rows["file"] == rows.groupby("gvkey")["file"].transform("max")].drop(columns="file")
    if rows.size > MAX_RECORD_VALUES:
        raise BadInputError(f"That is more than {MAX_RECORD_VALUES:,} values. Name fewer with --signals.")
    layout = LAYOUTS[table]
    keys = ["listing", *(name for name in ("date", "period_end", "filed") if name in layout.required)]
    rows = rows.drop(columns="file").groupby(keys, as_index=False).last()
    if table == "characteristics":
        return rows
    figures = [
        name
        for name in layout.types
        if name not in ("id", *keys) and (name in layout.required or name in rows)
    ]
    rows = rows.reindex(columns=keys + figures)
    rows = rows[rows["filed"] >= rows["period_end"]]
    return pd.concat([rows, _for_other_classes(rows, listings["company"].dropna())])


def _for_other_classes(accounts: pd.DataFrame, companies: "pd.Series[str]") -> pd.DataFrame:
    """A vendor files a company's accounts under one of its listings, and the universe may choose another."""
    classes = companies[companies.duplicated(keep=False)].astype("str").reset_index()
    filed = accounts.merge(classes, on="listing").drop(columns="listing")
    spread = filed.drop_duplicates(["company", "period_end", "filed"]).merge(classes, on="company")
    return spread[~spread["listing"].isin(accounts["listing"])].drop(columns="company")


def _write(frame: pd.DataFrame, download: Download, path: Path) -> None:
    table = pa.Table.from_pandas(frame.drop(columns="listing"), preserve_index=False)
    schema = pa.schema(
        each.with_type(pa.date32()) if pa.types.is_timestamp(each.type) else each for each in table.schema
    )
    ids = pa.array(download.ids, pa.string()).take(frame["listing"].to_numpy(int))
    pq.write_table(table.cast(schema).add_column(0, "id", ids), path)


def _write_prices(download: Download, histories: Histories, path: Path, progress: Progress) -> None:
    """One group of rows is written while the next is worked out."""
    if len(histories.days) > FEW and np.median(np.diff(histories.days)) >= 7:
        raise BadInputError("These are weekly or monthly prices. Decile needs daily ones.")
    ids, has_counts = pa.array(download.ids, pa.string()), False
    schema = pa.schema(
        {"date": pa.date32(), "id": pa.dictionary(pa.int32(), pa.string())}
        | dict.fromkeys(AMOUNTS, pa.float64())
    )
    options = {"use_dictionary": ["date", "id", "shares", "split", "dividend"], "write_statistics": False}
    with (
        pq.ParquetWriter(path, schema, store_schema=False, **options) as writer,
        ThreadPoolExecutor(1) as pool,
    ):
        written: Future[None] | None = None
        steps = zip(progress(histories.listings, "Writing listings"), histories, strict=True)
        for group in _groups(history for _, history in steps):
            has_counts = has_counts or bool((group["shares"] > 0).any())
            first = group["listing"][0]
            names = pa.DictionaryArray.from_arrays(
                group["listing"] - first, ids[first : group["listing"][-1] + 1]
            )
            table = pa.table(
                [pa.array(group["day"]).view(pa.date32()), names, *map(group.get, AMOUNTS)], schema=schema
            )
            if written:
                written.result()
            written = pool.submit(writer.write_table, table)
        if written:
            written.result()
    check = histories.check
    if check.mended + check.differing > max(FEW, MAX_DIFFERING * check.compared):
        raise BadInputError(
            f"On {check.mended + check.differing:,} of {check.compared:,} days, the vendor's own return is not that of "
            "its prices. Its columns have been changed, or are not what their headings say. Nothing was imported."
        )
    if not has_counts:
        download.note(NO_COUNTS)


def _groups(histories: Iterable[Columns]) -> Iterator[Columns]:
    waiting: list[Columns] = []
    rows = 0
    for history in histories:
        waiting.append(history)
        if (rows := rows + len(history["day"])) >= GROUP_ROWS:
            yield _joined(waiting)
            waiting, rows = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(histories: list[Columns]) -> Columns:
    return {name: np.concatenate([each[name] for each in histories]) for name in ("listing", "day", *AMOUNTS)}
