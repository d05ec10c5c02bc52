import csv
import io
import re
import zipfile

import numpy as np
import pytest

from config.errors import BadInputError
from config.months import Month
from market.io.french import FIVE_FACTORS, MOMENTUM, read_french
from tests.market.user_files import assert_same, french_text, write_french
from tests.shared import DATA, needs_real_data


def zipped(path, target):
    with zipfile.ZipFile(target / f"{path.stem}_CSV.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, f"{path.stem}.CSV")


def through_excel(path, target, separator=",", decimal="."):
    """Excel pads each row to the widest, and writes numbers in their shortest form."""

    def cell(text):
        return f"{float(text):g}".replace(".", decimal) if re.fullmatch(r" *-?\d+\.?\d* *", text) else text

    rows = list(csv.reader(io.StringIO(path.read_text())))
    width = max(map(len, rows))
    with (target / path.name).open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=separator).writerows(
            [*map(cell, r), *[""] * (width - len(r))] for r in rows
        )


def assert_every_form_agrees(folder, scratch):
    expected = read_french(folder)
    for at, save in enumerate([zipped, through_excel, lambda *paths: through_excel(*paths, ";", ",")]):
        (target := scratch / str(at)).mkdir()
        for path in folder.glob("F-F_*.[cC][sS][vV]"):
            save(path, target)
        assert_same(read_french(target), expected)


def test_percent_becomes_decimals(tmp_path):
    percent = write_french(tmp_path)
    factors = read_french(tmp_path)
    assert (factors.first, factors.edition) == (Month.parse("2020-01"), "2024-02")
    np.testing.assert_allclose(factors.returns * 100, np.delete(percent, 5, axis=1))
    np.testing.assert_allclose(factors.bill * 100, percent[:, 5])
    assert_every_form_agrees(tmp_path, tmp_path)


@needs_real_data
@pytest.mark.parametrize(
    ("name", "edition"),
    [
        ("us-market", "2026-04"),
        ("french-older/202212", "2022-12"),
        ("french-older/202412", "2024-12"),
        ("samples/french", None),
    ],
)
def test_every_real_edition(tmp_path, name, edition):
    factors = read_french(DATA / name)
    assert (str(factors.first), str(factors.last)) == ("1963-07", edition or factors.edition[:7])
    assert factors.rows([Month.parse("1987-10")])[0, 0] == pytest.approx(-0.23, abs=0.005)
    assert_every_form_agrees(DATA / name, tmp_path)


def test_only_the_months_of_both_files_count(tmp_path):
    write_french(tmp_path)
    (tmp_path / f"{MOMENTUM}.csv").write_text(french_text(["Mom"], [[-99.99], [1], [2], [-999]], "2021-01"))
    factors = read_french(tmp_path)
    assert (str(factors.first), factors.returns[:, 5].tolist()) == ("2021-02", [0.01, 0.02])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",Mom\n20200102,1.0\n20200103,2.0\n", "daily returns"),
        (",Mom\n202001,1.0\n202003,2.0\n", "lacks 2020-02"),
        (",Mom\n202001,1.0\n202002,-99.99\n202003,2.0\n", "row 3: Mom is '-99.99'"),
        (",Mom\n202001,1.0\n202001,2.0\n", "row 2: .*but row 3 has 2"),
        (",Mom\n202001,1.0\n202002,x\n", "row 3: Mom is 'x'"),
        (",Mom\n199001,1.0\n", "share no month"),
        (",ST_Rev\n202001,1.0\n", "no column Mom"),
        (french_text(["Mom"], [[0.04], [-0.03]] * 15), "holds decimals"),
        ("<html>Not found</html>", "no rows that start with a month"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, text, message):
    write_french(tmp_path)
    (tmp_path / f"{MOMENTUM}.csv").write_text(text)
    with pytest.raises(BadInputError, match=message):
        read_french(tmp_path)


def test_a_zip_beside_its_csv_must_agree_with_it(tmp_path):
    write_french(tmp_path)
    zipped(tmp_path / f"{FIVE_FACTORS}.csv", tmp_path)
    assert len(read_french(tmp_path).returns) == 50
    write_french(tmp_path, seed=1)
    with pytest.raises(BadInputError, match="which differ"):
        read_french(tmp_path)


def test_a_daily_or_broken_download_is_refused(tmp_path):
    (tmp_path / f"{FIVE_FACTORS}_daily_CSV.zip").touch()
    with pytest.raises(BadInputError, match="only the daily file"):
        read_french(tmp_path)
    (tmp_path / f"{FIVE_FACTORS}_CSV.zip").write_bytes(b"PK cut short")
    with pytest.raises(BadInputError, match="can't be opened"):
        read_french(tmp_path)
