"""From plain DataFrames to the models' inputs, with an error that names whatever is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd

from config.errors import BadInputError
from config.months import Month
from config.spec import MAX_CHARACTERISTICS
from market.arrays import Floats, Ints, digest
from signals.characteristics import rank
from signals.model import CrossSection, Sample, Window


def to_window(
    x: pd.DataFrame,
    y: pd.Series,
    factors: pd.DataFrame | None = None,
    premia: Mapping[str, float] | pd.Series | None = None,
    *,
    ranked: bool = True,
    size: str | None = None,
) -> Window:
    """One sample for each month of `x`, whose rows are (month, id) and whose columns are characteristics.

    `y` is what each row went on to earn in that month; rows without it are ranked, then left out. `factors`
    has a row for each month, and `premia` defaults to their means. See `to_sections` for the rest.
    """
    labels = _labels(_panel(x), y)
    samples = []
    for month, rows, z in _months(x, ranked):
        known = ~np.isnan(labels[rows])
        if known.any():
            section, label = _section(x, month, rows[known], z[known], size), labels[rows[known]]
            samples.append(Sample(section, label, digest(section.digest, label)))
    if len(samples) < 2:
        raise BadInputError(f"A fit needs returns in 2 months or more, and y has them in {len(samples)}.")
    if factors is None:
        if premia is not None:
            raise BadInputError("premia were given without factors. Pass both, or neither.")
        return Window(tuple(samples), (), np.empty((len(samples), 0)), np.empty(0))
    names, returns = to_returns(factors, [sample.section.month for sample in samples])
    return Window(tuple(samples), names, returns, _premia(names, returns, premia))


def to_sections(
    x: pd.DataFrame, names: Sequence[str], *, ranked: bool = True, size: str | None = None
) -> Iterator[tuple[Ints, CrossSection]]:
    """Each month's row positions in `x`, and its cross-section of the columns `names`.

    If `ranked`, each column is ranked within the month to (-0.5, 0.5), and missing is 0. `size` names the
    column that stands for market cap; without it every stock has the middle size.
    """
    x = _panel(x).rename(columns=str)
    if missing := [name for name in names if name not in x.columns]:
        raise BadInputError(f"X lacks the column {missing[0]!r}, which the model was fitted on.")
    x = x[list(names)]
    return ((rows, _section(x, month, rows, z, size)) for month, rows, z in _months(x, ranked))


def to_returns(factors: pd.DataFrame, months: Sequence[Month]) -> tuple[tuple[str, ...], Floats]:
    """The names of the columns of `factors`, and their rows for `months`."""
    values = _numbers(factors, "factors")
    row: dict[Month, int] = {}
    for position, month in enumerate(to_months(factors.index)):
        if row.setdefault(month, position) != position:
            raise BadInputError(f"factors has two rows for {month}. Give one row of returns a month.")
    for month in months:
        if month not in row or np.isnan(values[row[month]]).any():
            raise BadInputError(f"factors lacks a return for {month}. Give every factor in every month.")
    return _names(factors), values[[row[month] for month in months]]


def to_months(index: pd.Index) -> list[Month]:
    """Dates, periods and YYYY-MM text all name a month."""
    return [_month(value) for value in index]


def require_frame(frame: object, what: str) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise BadInputError(f"{what} must be a pandas DataFrame, not {type(frame).__name__}.")
    if frame.empty:
        raise BadInputError(f"{what} is empty: it has {frame.shape[0]} rows and {frame.shape[1]} columns.")
    if len(set(_names(frame))) < frame.shape[1]:
        raise BadInputError(f"{what} has two columns of one name. Rename or drop one.")
    return frame


def _month(value: object) -> Month:
    if isinstance(value, pd.Period):
        value = value.start_time
    if isinstance(value, date) and pd.notna(value):
        return Month.of(value)
    return Month.parse(str(value))


def _names(frame: pd.DataFrame) -> tuple[str, ...]:
    return tuple(map(str, frame.columns.tolist()))


def _panel(x: pd.DataFrame) -> pd.DataFrame:
    if require_frame(x, "X").index.nlevels != 2:
        raise BadInputError("X needs a two-level index of month and id: X.set_index(['month', 'id']).")
    if x.index.has_duplicates:
        raise BadInputError(f"X has two rows for {x.index[x.index.duplicated()][0]}. Keep one.")
    if x.shape[1] > MAX_CHARACTERISTICS:
        raise BadInputError(f"X has {x.shape[1]} characteristics, and the limit is {MAX_CHARACTERISTICS}.")
    return x


def _numbers(frame: pd.DataFrame, what: str) -> Floats:
    for name, dtype in require_frame(frame, what).dtypes.items():
        if not pd.api.types.is_numeric_dtype(dtype):
            raise BadInputError(
                f"The column {name!r} of {what} holds {dtype}, not numbers. Convert or drop it."
            )
    values = frame.to_numpy(float, na_value=np.nan)
    for column in np.flatnonzero(np.isinf(values).any(axis=0))[:1].tolist():
        raise BadInputError(f"The column {frame.columns[column]!r} of {what} holds an infinity. Make it NaN.")
    return values


def _labels(x: pd.DataFrame, y: pd.Series) -> Floats:
    if not isinstance(y, pd.Series):
        raise BadInputError(f"y must be a pandas Series with the index of X, not {type(y).__name__}.")
    if not y.index.equals(x.index):
        if y.index.nlevels != 2 or y.index.has_duplicates or not x.index.isin(y.index).all():
            raise BadInputError(
                "y must have one value for each (month, id) of X. Use NaN where it is unknown."
            )
        y = y.reindex(x.index)
    return _numbers(y.to_frame("y"), "y")[:, 0]


def _months(x: pd.DataFrame, ranked: bool) -> Iterator[tuple[Month, Ints, Floats]]:
    values = _numbers(x, "X")
    codes, stamps = pd.factorize(x.index.get_level_values(0), use_na_sentinel=False)
    months = to_months(pd.Index(stamps))
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    if len(set(months)) < len(months):
        raise BadInputError("X has two dates in one month. Give one cross-section a month, under one date.")
    for month, rows in sorted(zip(months, groups, strict=True), key=lambda group: group[0]):
        z = values[rows]
        if ranked:
            z = np.column_stack([rank(column) for column in z.T])
        elif np.isnan(z).any():
            raise BadInputError(f"X has missing values in {month}. Fill them, or let the model rank X.")
        yield month, rows, z


def _section(x: pd.DataFrame, month: Month, rows: Ints, z: Floats, size: str | None) -> CrossSection:
    names, count = _names(x), len(rows)
    if size is not None and size not in names:
        raise BadInputError(
            f"X has no column {size!r} to stand for size. Its columns are {', '.join(names)}."
        )
    sizes = np.zeros(count) if size is None else z[:, names.index(size)]
    ids = tuple(map(str, rows.tolist()))  # Results go back by position, so any distinct names will do.
    missing = x.iloc[rows].isna().to_numpy()
    fingerprint = digest(month, names, z, missing, sizes)
    return CrossSection(
        month, ids, rows, np.ones(count), np.full(count, -1), names, z, missing, sizes, fingerprint
    )


def _premia(names: Sequence[str], returns: Floats, given: Mapping[str, float] | pd.Series | None) -> Floats:
    if given is None:
        return np.asarray(returns.mean(axis=0))
    premia = pd.Series(given, dtype=float).rename(str).reindex(list(names))
    for name in premia.index[~np.isfinite(premia)][:1]:
        raise BadInputError(f"premia has no number for the factor {name!r}. Give one for each factor.")
    return premia.to_numpy()
