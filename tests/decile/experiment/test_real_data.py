from datetime import date

import pyarrow.compute as pc

from tests.cli import done
from tests.homes import edit_market
from tests.shared import US_MARKET, needs_real_data


@needs_real_data
def test_prices_from_2016_go_through_backtest_freeze_and_track(tmp_path):
    market = edit_market(
        US_MARKET, tmp_path / "m", prices=lambda t: t.filter(pc.field("date") >= date(2016, 1, 1))
    )
    home = ("--home", tmp_path / "home")
    done("init", "--market", market, *home)
    months = done("backtest", "--json", *home).json["months"]
    assert months[0]["month"] == "2021-03"
    assert next(month["month"] for month in months if month["gate"]["cause"] != "history") == "2024-04"
    done("freeze", *home)
    tracked = done("track", "--json", *home).json
    assert (tracked["to"], len(tracked["months"]), tracked["synthetic"]) == ("2026-08-21", 26, False)
    plan = done("plan", "--month", "2024-07", "--json", *home).json
    assert (plan["universe"], len(plan["targets"]), plan["regime"]["factors"]) == (1000, 200, ["MKT", "RMW"])
    done("verify", *home)
