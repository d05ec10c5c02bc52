"""Track, spoil the folder, track on, mend it: the record is as if that had never happened."""

import shutil
from datetime import date

import pandas as pd
import pyarrow as pa
import pytest

from decile.home import Home
from state import events as ev
from tests.cli import decile, done
from tests.homes import edit_market, make_home

TRACKED, LATER, LAST = date(2024, 9, 10), date(2024, 10, 15), date(2025, 6, 30)
SPLIT_DAY = date(2024, 9, 17)


def edited(change):
    return lambda table: pa.Table.from_pandas(change(table.to_pandas()), preserve_index=False)


def record_of(home):
    journal = Home(home).journal()
    return journal.events(ev.replay_stream(1)), journal.events(ev.shadow_stream(1))


@pytest.fixture(scope="module")
def start(small_market, tmp_path_factory):
    """A home tracked through `TRACKED`, a long holding of its that splits on `SPLIT_DAY`, and its true record."""
    root = tmp_path_factory.mktemp("downloads")
    shutil.copytree(small_market, root / "market")
    home = make_home(root / "home", "../market", gate__enabled=False).path
    done("freeze", "--home", home)
    done("track", "--through", TRACKED, "--home", home)
    held = int(
        next(
            id_ for id_, shares in Home(home).journal().state.replay.portfolio.positions.items() if shares > 0
        )
    )

    def with_split(frame):
        own = frame["id"] == held
        frame.loc[own & (frame["date"] >= SPLIT_DAY), ["close", "dividend"]] /= 2
        frame.loc[own & (frame["date"] == SPLIT_DAY), "split"] = 2
        return frame[frame["date"] <= LAST]

    shutil.rmtree(root / "market")
    edit_market(small_market, root / "market", prices=edited(with_split))
    done("track", "--home", shutil.copytree(home, root / "true"))
    return root, held


def spoilt_home(start, tmp_path, **changes):
    edit_market(
        start[0] / "market", tmp_path / "market", **{name: edited(each) for name, each in changes.items()}
    )
    return shutil.copytree(start[0] / "home", tmp_path / "home")


def mend(start, home):
    shutil.copytree(start[0] / "market", home.parent / "market", dirs_exist_ok=True)
    done("track", "--home", home)


def shifted(frame):
    return frame.assign(id=(frame["id"] + 1) % 140)


def through(frame, last):
    return frame[frame["date"] <= last]


SPOILT = {
    "ids shifted": ({"prices": shifted}, "ids have changed"),
    "ids shifted in the new rows": (
        {"prices": lambda f: pd.concat([through(f, TRACKED), shifted(f[f["date"] > TRACKED])])},
        "other ids",
    ),
    "ids shifted in securities": ({"securities": shifted}, "another symbol"),
    "ids shifted in fundamentals": ({"fundamentals": shifted}, "cash no longer ranks"),
    "fundamentals cut short": ({"fundamentals": lambda f: f[f["id"] < 30]}, "cash no longer ranks"),
    "a third of the tickers updated": (
        {"prices": lambda f: f[(f["date"] <= TRACKED) | (f["id"] % 3 == 0)]},
        "2024-09-11 are incomplete",
    ),
    "a month-end with a third of its rows": (
        {"prices": lambda f: f[(f["date"] != date(2024, 9, 30)) | (f["id"] % 3 == 0)]},
        "2024-09-30 are incomplete",
    ),
    "share counts that stop": (
        {"prices": lambda f: f.assign(shares=f["shares"].mask((f["date"] > LATER) & (f["id"] > 20)))},
        "2024-10-16 are incomplete",
    ),
    "a stray row": (
        {"prices": lambda f: pd.concat([through(f, TRACKED), f[f["date"] == date(2024, 9, 27)].head(1)])},
        "no row for 2024-09-11",
    ),
    "a day left out": ({"prices": lambda f: f[f["date"] != LATER]}, "no row for 2024-10-15"),
}


@pytest.mark.parametrize("fault", SPOILT)
def test_a_spoilt_folder_is_refused_and_leaves_no_trace(start, tmp_path, fault):
    changes, cause = SPOILT[fault]
    home = spoilt_home(start, tmp_path, **changes)
    for command in ("track", "check"):
        refused = decile(command, "--home", home)
        assert (refused.code, cause in refused.err) == (2, True), refused.err
    mend(start, home)
    assert record_of(home) == record_of(start[0] / "true")


@pytest.mark.parametrize(("last", "cause"), [(202312, "French's files are stale"), (202408, "2024-11 waits")])
def test_stale_factors_shut_no_month(start, tmp_path, last, cause):
    home = spoilt_home(start, tmp_path)
    for path in (tmp_path / "market").glob("F-F*"):
        lines = path.read_text().splitlines()
        path.write_text(
            "\n".join(line for line in lines if not (line[:6].isdigit() and int(line[:6]) > last))
        )
    refused = decile("track", "--home", home)
    assert (refused.code, cause in refused.err) == (2, True), refused.err
    mend(start, home)
    assert record_of(home) == record_of(start[0] / "true")


def without_the_split(last):
    return lambda frame: through(frame.assign(split=frame["split"].mask(frame["date"] == SPLIT_DAY, 1)), last)


def test_the_replay_waits_for_a_split_that_is_added_a_day_late(start, tmp_path):
    home = spoilt_home(start, tmp_path, prices=without_the_split(SPLIT_DAY))
    waited = done("track", "--json", "--home", home)
    assert (waited.json["to"], "may have split" in waited.err) == ("2024-09-16", True)
    mend(start, home)
    assert record_of(home) == record_of(start[0] / "true")


def test_a_split_that_comes_later_still_undoes_the_loss(start, tmp_path):
    home, last = spoilt_home(start, tmp_path, prices=without_the_split(date(2024, 9, 26))), date(2024, 9, 27)
    done("track", "--home", home)
    shutil.copytree(start[0] / "market", tmp_path / "market", dirs_exist_ok=True)
    (drift,) = done("verify", "--recompute", "--json", "--home", home).json["drift"]
    assert f"on {SPLIT_DAY} is not as booked" in drift["changes"][-1]
    done("track", "--through", last, "--home", home)
    ours, true = (
        {each.day: each.equity for each in record_of(path)[0] if isinstance(each, ev.Marked)}
        for path in (home, start[0] / "true")
    )
    assert ours[SPLIT_DAY] < true[SPLIT_DAY] - 20_000
    assert ours[last] == pytest.approx(true[last])
    assert done("verify", "--recompute", "--json", "--home", home).json["drift"] == []


def test_a_day_on_which_the_exchange_was_shut_can_be_declared(start, tmp_path):
    home = spoilt_home(start, tmp_path, **SPOILT["a day left out"][0])
    settings = home / "decile.toml"
    settings.write_text(settings.read_text().replace("closed_days = []", f"closed_days = [{LATER}]"))
    assert done("track", "--json", "--home", home).json["to"] == str(LAST)
