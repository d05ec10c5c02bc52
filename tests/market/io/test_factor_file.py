import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.errors import BadInputError
from market.io.factor_file import read_factor_file

MONTH_FORMS = ["%Y-%m", "%Y%m", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%b-%y", "%B %Y", "%Ym%m", "%m/%Y"]


def factors(count=3, seed=0):
    returns = np.random.default_rng(seed).normal(0, 0.04, (30, count)).round(4)
    months = pd.date_range("1999-11-30", periods=30, freq="ME", name="Month")
    return pd.DataFrame(returns, months, [f"F{at}" for at in range(count)])


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(
    st.integers(1, 10),
    st.sampled_from(MONTH_FORMS),
    st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
    st.sampled_from(["month", "DATE", ""]),
)
def test_any_spelling_gives_the_same_factors(tmp_path_factory, count, form, marks, heading):
    path, table = tmp_path_factory.mktemp("factors") / "mine.csv", factors(count, seed=count)
    shuffled = table.assign(rf=0.001).sample(frac=1, random_state=count)
    shuffled.to_csv(path, date_format=form, sep=marks[0], decimal=marks[1], index_label=heading)
    read = read_factor_file(path)
    assert (str(read.first), read.names, set(read.bill)) == ("1999-11", tuple(table), {0.001})
    np.testing.assert_array_equal(read.returns, table)


def test_parquet_with_no_bill_rate_and_a_late_start(tmp_path):
    table = factors()
    table.iloc[:2, 1] = np.nan
    table.to_parquet(tmp_path / "mine.parquet")
    read = read_factor_file(tmp_path / "mine.parquet")
    assert (str(read.first), set(read.bill)) == ("2000-01", {0})
    np.testing.assert_array_equal(read.returns, table[2:])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (factors(11), "11 factors. Give from 1 to 10"),
        (factors(0).assign(RF=0.001), "0 factors"),
        (factors() * 100, r"row \d+: F0 is .*looks like percent"),
        (factors().assign(F1=0.4), "row 2: F1 is '0.4', which looks like percent"),
        (factors().assign(RF=0.05), "row 2: RF is '0.05', which looks like percent"),
        (factors().drop(pd.Timestamp("2000-03-31")), "lacks 2000-03"),
        (factors().set_axis(pd.bdate_range("2024-01-02", periods=30)), "daily or weekly"),
        (factors().rename_axis("when"), "no column month or date"),
        (factors().head(0), "no rows"),
    ],
)
def test_a_wrong_table_is_refused(tmp_path, table, message):
    table.to_csv(tmp_path / "mine.csv")
    with pytest.raises(BadInputError, match=message):
        read_factor_file(tmp_path / "mine.csv")


def test_a_year_column_and_a_numbered_month_give_the_date(tmp_path):
    table = factors()
    table.assign(Year=table.index.year, Month=table.index.month).to_csv(tmp_path / "factors.csv", index=False)
    loaded = read_factor_file(tmp_path / "factors.csv")
    assert str(loaded.first) == "1999-11"
    assert loaded.names == ("F0", "F1", "F2")
    np.testing.assert_array_equal(loaded.returns, table.to_numpy())
