"""Nothing shows the sealed period before a freeze, and nothing that has seen the data goes uncounted."""

import shutil
from datetime import date

import pyarrow as pa

from decile.live.backups import back_up
from tests.cli import done
from tests.homes import edit_market, make_home


def test_regimes_and_check_stop_at_the_cutoff_until_a_freeze(small_market, tmp_path):
    def with_jumps(table):
        frame = table.to_pandas()
        for id_, day in ((1, date(2023, 5, 1)), (2, date(2025, 5, 1))):
            frame.loc[(frame["id"] == id_) & (frame["date"] >= day), ["close", "dividend"]] *= 20
        return pa.Table.from_pandas(frame)

    market = edit_market(small_market, tmp_path / "market", prices=with_jumps)
    home = make_home(tmp_path / "home", market).path

    def seen():
        checked = done("check", "--json", "--home", home).json
        scans = (
            done("regimes", "--json", "--home", home, *more).json for more in ((), ("--factors", market))
        )
        return (
            {scan["last"] for scan in scans},
            [each["day"] for each in checked["data"]["suspects"]],
            checked,
        )

    *before, checked = seen()
    assert (before, checked["sealed"]["suspects"]) == ([{"2024-06"}, ["2023-05-01"]], 1)
    assert "2025-05" not in str(checked)
    done("freeze", "--home", home)
    assert list(seen()[:2]) == [{"2025-12"}, ["2025-05-01", "2023-05-01"]]


def test_plan_and_explain_count_each_spec_that_they_show(small_market, tmp_path):
    for command, quantiles in (("plan", 5), ("plan", 5), ("plan", 4), ("explain", 3)):
        home = make_home(tmp_path, small_market, targets__quantiles=quantiles)
        done(command, "--home", tmp_path)
    assert len(home.journal().state.specs_tried) == 3


def test_a_restore_forgets_no_experiment_and_no_spec(small_market, tmp_path):
    home = make_home(tmp_path / "home", small_market)
    done("freeze", "--home", home.path)
    backup = shutil.copyfile(back_up(home, home.journal()), tmp_path / "first.db")
    make_home(home.path, small_market, targets__quantiles=5)
    done("freeze", "--new", "--reason", "Fifths.", "--home", home.path)
    make_home(home.path, small_market)
    assert "Experiment 2" in done("restore", backup, "--home", home.path).out
    done("restore", backup, "--home", home.path)
    record = done("report", "--json", "--home", home.path).json["record"]
    assert (record["experiments_seen"], record["specs_tried"], record["experiment"]) == (2, 2, 1)
