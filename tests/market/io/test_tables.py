"""However a table is spelled, it gives the clean file's market, or a message that says where and why."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.errors import BadInputError
from market.folder import load_market
from market.io import files
from market.io.columns import Notation
from tests.market.user_files import assert_same, tables, write
from tests.tables import read_table

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)

DATE_FORMS = [
    *(
        "%Y-%m-%d",
        "%Y%m%d",
        "%Y/%m/%d",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d%b%Y",
        "%d-%b-%y",
        "%b %d, %Y",
    ),
    *(
        "%A, %B %d, %Y",
        "%Y-%m-%d 00:00:00",
        "%m/%d/%Y 4:00 PM",
        "%Y-%m-%dT00:00:00Z",
        "%Y-%m-%d 16:00:00-05:00",
    ),
]
HEADINGS = [str, str.upper, lambda name: f" {name.replace('_', ' ').title()} "]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return load_market(write(tmp_path_factory.mktemp("clean"), parquet=True))


@st.composite
def csv_bytes(draw, frame):
    separator, decimal = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(".,"))
    frame = frame.sample(frac=1, random_state=draw(st.integers(0, 99)))
    frame = pd.concat([frame, frame.head(draw(st.integers(0, 2)))])
    frame = frame[draw(st.permutations(list(frame.columns)))].rename(columns=draw(st.sampled_from(HEADINGS)))
    marks = {ord("."): decimal, ord(","): draw(st.sampled_from(["", " ", "," if decimal == "." else "."]))}
    for name in frame.select_dtypes("float"):
        form = "{}" if "company" in name.lower() else "{:,}"
        frame[name] = frame[name].map(
            lambda x, form=form: form.format(x).translate(marks), na_action="ignore"
        )
    lines = frame.to_csv(
        sep=separator,
        index=draw(st.booleans()),
        na_rep=draw(st.sampled_from(["", "NA", "#N/A", "NaN", ".", "NULL"])),
        date_format=draw(st.sampled_from(DATE_FORMS)),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).splitlines()
    for blank in draw(st.lists(st.sampled_from(["", "  ", separator * 2]), max_size=3)):
        lines.insert(draw(st.integers(0, len(lines))), blank)
    title = draw(st.sampled_from([[], ["My data, by id and date"], [f"sep={separator}"]]))
    text = draw(st.sampled_from(["\n", "\r\n"])).join(title + lines)
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])))


@seeded
@given(st.data())
def test_any_spelling_gives_the_clean_market(tmp_path_factory, clean, data):
    folder = tmp_path_factory.mktemp("spelled")
    write(folder, dict.fromkeys(tables()))
    for name, frame in tables().items():
        (folder / f"{name}.csv").write_bytes(data.draw(csv_bytes(frame)))
    assert_same(load_market(folder), clean)


@pytest.mark.filterwarnings("error")
@seeded
@given(
    st.sampled_from(list(tables())), st.floats(0, 1), st.integers(0, 30), st.binary(max_size=4), st.booleans()
)
def test_a_damaged_file_never_gives_a_traceback(tmp_path_factory, name, where, cut, junk, parquet):
    folder = write(tmp_path_factory.mktemp("damaged"), parquet=parquet)
    path = next(folder.glob(f"{name}.*"))
    content = path.read_bytes()
    at = int(where * len(content))
    path.write_bytes(content[:at] + junk + content[at + cut :])
    try:
        outcome = str(load_market(folder).last_day)
    except BadInputError as error:
        outcome = str(error)
    assert outcome.startswith((str(folder), "2024-"))


@pytest.mark.parametrize(
    "retype",
    [
        lambda p: p.assign(id=p["id"].astype(float)),
        lambda p: p.assign(id=p["id"].map("{:06d}".format).astype("category")),
        lambda p: p.assign(date=p["date"].dt.date, close=p["close"].astype(str)),
        lambda p: p.assign(date=p["date"].dt.strftime("%Y%m%d").astype(int)),
        lambda p: p.assign(date=p["date"].dt.tz_localize("Asia/Tokyo")),
        lambda p: p.assign(date=p["date"].dt.tz_localize("UTC").dt.as_unit("ns")),
        lambda p: p.assign(date=(p["date"] + pd.Timedelta(hours=25)).dt.tz_localize("UTC")),
        lambda p: p.set_index(["date", "id"]),
    ],
)
def test_parquet_types(tmp_path, clean, retype):
    assert_same(load_market(write(tmp_path, parquet=True, prices=retype(tables()["prices"]))), clean)


def test_columns_can_be_mapped(tmp_path, clean):
    write(tmp_path, prices=tables()["prices"].rename(columns={"close": "PRC", "id": "PERMNO"}))
    assert_same(load_market(tmp_path, {"prices.close": "prc", "prices.id": "PERMNO"}), clean)
    with pytest.raises(BadInputError, match=r"prices.csv has no column id.*market.columns"):
        load_market(tmp_path)
    with pytest.raises(BadInputError, match=r"maps price.close, which is none of"):
        load_market(tmp_path, {"price.close": "PRC"})


def test_an_optional_column_is_not_passed_over_in_silence(tmp_path):
    write(tmp_path, prices=tables()["prices"].rename(columns={"split": "Stock Splits"}))
    with pytest.raises(BadInputError, match="no column split, but has Stock Splits"):
        load_market(tmp_path)
    with pytest.raises(BadInputError, match="no column ratio"):
        load_market(tmp_path, {"prices.split": "ratio"})


def own(folder, text, **notation):
    (folder / "characteristics.csv").write_text(text, encoding="utf-8")
    return read_table(folder, "characteristics", {}, Notation(**notation)).to_pydict()


def test_ambiguous_dates_are_refused_until_a_setting_settles_them(tmp_path):
    text = "Title\ndate,id,x\n01/01/2024,1,1\n\n01/02/2024,1,1\n"
    with pytest.raises(
        BadInputError, match=r"row 5: date is '01/02/2024'.*2024-01-02 or 2024-02-01.*date_order"
    ):
        own(tmp_path, text)
    assert str(own(tmp_path, text, date_order="dmy")["date"][1]) == "2024-02-01"
    assert str(own(tmp_path, text, date_order="mdy")["date"][1]) == "2024-01-02"


@pytest.mark.parametrize(("value", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)])
def test_ambiguous_numbers_are_refused_until_a_setting_settles_them(tmp_path, value, point, comma):
    text = f"date;id;x\n2024-01-02;1;5\n2024-01-02;2;{value}\n"
    with pytest.raises(BadInputError, match=rf"row 3: x is '{value}'.*market.decimal"):
        own(tmp_path, text)
    assert own(tmp_path, text, decimal=".")["x"] == [5, point]
    assert own(tmp_path, text, decimal=",")["x"] == [5, comma]


def test_another_column_shows_the_decimal_mark(tmp_path):
    assert own(tmp_path, 'date,id,x,y\n2024-01-02,1,1.234,"0,5"\n')["x"] == [1234]


def test_own_columns(tmp_path):
    text = 'date,id,Ticker,B/M Ratio,flag,x\n2024-01-02,1,A,5%,TRUE,"($1,200.5)"\n2024-01-02,2,3M,NA,false,\n'
    table = own(tmp_path, text)
    del table["date"], table["id"]
    assert table == {"b/m_ratio": [0.05, None], "flag": [1, 0], "x": [-1200.5, None]}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "13/01/2024,1,1\n14/01/2024,1,1\n01/15/2024,1,1\n",
            "row 4: date is '01/15/2024', which is not a date",
        ),
        ("2024-02-30,1,1\n", "row 2: date is '2024-02-30'"),
        ("23377,1,1\n", "row 2: date is '23377'"),
        ("202413,1,1\n", "row 2: date is '202413'"),
        ("2024,1,1\n", "row 2: date is '2024'"),
        ("2024-01-02,1,1\n \n2024-01-02,2,#DIV/0!\n", "row 4: x is '#DIV/0!', which is not a number"),
        ('2024-01-02,1,0.5\n2024-01-02,2,0.25\n2024-01-02,3,"0,5"\n', "row 4: x is '0,5'"),
        ("2024-01-02,1,1\n2024-01-02,2,0,5\n", "row 3: .* has 4 cells, but the header has 3"),
        ('2024-01-02,1,"1\n2024-01-02,2,1\n', "quotation mark that is never closed"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, rows, message):
    with pytest.raises(BadInputError, match=rf"characteristics.csv.* {message}"):
        own(tmp_path, f"date,id,x\n{rows}")


@pytest.mark.parametrize(
    ("cell", "day"),
    [
        ("45293", "2024-01-02"),
        ("45293.0", "2024-01-02"),
        ("202302", "2023-02-28"),
        ("Mar-24", "2024-03-28"),
        ("02JAN2024:00:00:00", "2024-01-02"),
    ],
)
def test_serial_dates_and_months(tmp_path, cell, day):
    (tmp_path / "characteristics.csv").write_text(f"date,id,x\n{cell},7,1\n")
    assert str(load_market(write(tmp_path, characteristics=None)).characteristics.known[0]) == day


def test_workbooks_give_the_clean_market(tmp_path, clean):
    write(tmp_path, dict.fromkeys(tables()))
    for name, frame in tables().items():
        with pd.ExcelWriter(tmp_path / f"{name}.xlsx") as book:
            pd.DataFrame({"Notes": ["Read me"]}).to_excel(book, sheet_name="About")
            frame.to_excel(book, sheet_name="Data", startrow=2, index=False)
    assert_same(load_market(tmp_path), clean)
    (tmp_path / "securities.xlsx").write_text("No workbook")
    with pytest.raises(BadInputError, match=r"securities.xlsx can't be read"):
        load_market(tmp_path)


def test_a_file_cut_at_excels_limit_is_refused(tmp_path):
    text = "date,id,x\n" + "2024-01-02,1,1\n" * 1_048_575
    with pytest.raises(BadInputError, match="exactly 1,048,576 rows"):
        own(tmp_path, text)
    (tmp_path / "characteristics.csv").write_text(text + "\n")
    assert len(read_table(tmp_path, "characteristics", {})) == 1_048_575


@pytest.mark.parametrize(
    ("limit", "parquet"), [("MAX_CSV_BYTES", False), ("MAX_ROWS", True), ("MAX_COLUMNS", True)]
)
def test_limits(tmp_path, monkeypatch, limit, parquet):
    monkeypatch.setattr(files, limit, 3)
    with pytest.raises(BadInputError, match="the limit is 3"):
        load_market(write(tmp_path, parquet=parquet))


def test_read_table_gives_the_layouts_types(tmp_path):
    prices = tables()["prices"].drop(columns="split")
    table = read_table(write(tmp_path, prices=prices), "prices", {})
    assert table["id"].to_pylist() == prices["id"].astype(str).tolist()
    assert table["date"].to_pylist() == prices["date"].dt.date.tolist()
    assert (table["split"].null_count, table["volume"].null_count) == (len(prices), 1)
    np.testing.assert_array_equal(table["close"], prices["close"])
