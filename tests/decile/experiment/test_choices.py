"""A person's choice applies from the first close after it was recorded, however late the days are replayed."""

import shutil
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from config.file import render_settings
from config.months import Month
from config.spec import METHOD_VERSION
from decile.analytics import history
from decile.analytics.records import experiment_record
from decile.analytics.strategies import read_twin, select_account
from decile.experiment.candidates import freeze_candidate, promote, retire
from decile.experiment.freeze import freeze
from decile.experiment.month_context import month_context
from decile.experiment.plan import plan
from decile.experiment.recompute import recompute
from decile.experiment.track import track
from decile.home import Home
from decile.live.daemon import Daemon
from decile.live.outcome import Outcome
from decile.operations import control
from decile.operations.flattening import flatten
from decile.research.explain_stock import explain_stock
from market.calendar import get_effective_day
from state import events as ev
from tests.cli import done
from tests.documents import page_of
from tests.homes import edit_market, make_home, write_small_market
from tests.paper import Inbox
from tests.standins.clocks import FakeClock
from tests.standins.exchange_tape import new_york

FREEZE_DAY, CHOICE_DAY, LAST_DAY = date(2024, 7, 15), date(2024, 10, 15), date(2024, 12, 31)
SETTINGS = {"regimes.enabled": False, "model.name": "ols", "gate.cost_per_turnover": 0.0}
ACCOUNTS = ("traded", "traded ungated", "wider", "wider ungated")


def open_at(path, day, hour=12):
    return Home(path, FakeClock(new_york(day, hour)))


def freeze_home(path, market):
    """An experiment and a candidate, whose forward months begin in August."""
    make_home(path, market, **SETTINGS)
    home = open_at(path, FREEZE_DAY)
    freeze(home, new=False, reason="")
    freeze_candidate(home, "wider", home.settings_with({"targets.quantiles": 5}), "")
    return path


def track_to_end(path):
    document = track(open_at(path, LAST_DAY, 20), None)
    assert document.problems == []
    return document


def change_settings(path, changes):
    home = Home(path)
    home.settings_file.write_text(render_settings(home.settings.changed(changes)), encoding="utf-8")


def write_restricted(path, symbols, first_day=""):
    rows = "".join(f"{symbol},{first_day}\n" for symbol in symbols)
    Home(path).restricted_file.write_text(f"symbol,from\n{rows}", encoding="utf-8")


def read_segments(path, account="traded"):
    home = Home(path)
    journal = home.reading()
    if account.startswith("traded"):
        record = experiment_record(journal, journal.state.frozen.experiment)
    else:
        record, _ = select_account(home, candidate="wider")
    return read_twin(home, record).segments if account.endswith("ungated") else record.out_of_sample


def read_fills(path, account="traded", before=date.max):
    fills = [fill for segment in read_segments(path, account) for fill in segment.fills()]
    return [(fill.day, fill.id, fill.quantity) for fill in fills if fill.day < before]


def count_shares(fills, id_):
    return sum(quantity for _, fill_id, quantity in fills if fill_id == id_)


def tick_daemon(path, day, hour=20):
    assert Daemon(open_at(path, day, hour), Inbox()).tick() == []


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    return write_small_market(
        tmp_path_factory.mktemp("choices") / "market", first=date(2019, 1, 2), last=LAST_DAY
    )


@pytest.fixture(scope="module")
def frozen_template(market):
    return freeze_home(market.parent / "frozen", market)


@pytest.fixture(scope="module")
def baseline(frozen_template):
    """The same home, tracked with no choice made."""
    path = shutil.copytree(frozen_template, frozen_template.parent / "baseline")
    track_to_end(path)
    shutil.copytree(path / "cache", frozen_template / "cache", dirs_exist_ok=True)
    return path


@pytest.fixture
def path(frozen_template, baseline, tmp_path):
    return shutil.copytree(frozen_template, tmp_path / "home")


@pytest.fixture(scope="module")
def symbols_by_id(baseline):
    """October's targets, which all four accounts hold on CHOICE_DAY."""
    decisions = history.events_of(read_segments(baseline), ev.Decided)
    symbols = next(decision.symbols for decision in decisions if decision.month == Month.of(CHOICE_DAY))
    for account in ACCOUNTS:
        assert all(count_shares(read_fills(baseline, account, CHOICE_DAY), id_) for id_ in symbols)
    return symbols


@pytest.mark.parametrize(
    ("day", "hour", "expected"),
    [
        (date(2024, 10, 15), 15, date(2024, 10, 15)),
        (date(2024, 10, 15), 16, date(2024, 10, 16)),
        (date(2024, 11, 29), 14, date(2024, 11, 30)),
        (date(2024, 12, 24), 12, date(2024, 12, 24)),
        (date(2024, 12, 24), 13, date(2024, 12, 25)),
    ],
)
def test_a_choice_made_after_the_close_applies_from_the_next_day(day, hour, expected):
    assert get_effective_day(new_york(day, hour)) == expected


@pytest.mark.parametrize(
    ("first_day", "hour", "expected_day"),
    [("", 12, CHOICE_DAY), ("2024-07-01", 12, CHOICE_DAY), ("", 17, date(2024, 10, 16))],
)
def test_a_new_restriction_changes_no_earlier_day(
    path, baseline, symbols_by_id, first_day, hour, expected_day
):
    write_restricted(path, symbols_by_id.values(), first_day)
    track(open_at(path, CHOICE_DAY, hour), FREEZE_DAY)
    track_to_end(path)
    for account in ACCOUNTS:
        assert read_fills(path, account, expected_day) == read_fills(baseline, account, expected_day)
        fills = read_fills(path, account)
        assert not any(count_shares(fills, id_) for id_ in symbols_by_id)
        assert max(day for day, id_, _ in fills if id_ in symbols_by_id) == expected_day


def test_a_list_present_at_the_freeze_applies_until_its_removal_is_recorded(market, symbols_by_id, tmp_path):
    write_restricted(tmp_path, symbols_by_id.values())
    freeze_home(tmp_path, market)
    write_restricted(tmp_path, [])
    track(open_at(tmp_path, CHOICE_DAY), None)
    for account in ACCOUNTS:
        days = [day for day, id_, _ in read_fills(tmp_path, account) if id_ in symbols_by_id]
        assert min(days) == date(2024, 11, 1)


def test_a_later_candidate_freezes_the_list_that_the_experiment_only_gets_from_that_day(
    path, baseline, symbols_by_id
):
    write_restricted(path, symbols_by_id.values())
    home = open_at(path, CHOICE_DAY)
    freeze_candidate(home, "later", home.settings, "")
    track_to_end(path)
    _, (segment,) = select_account(home, candidate="later")
    assert not {fill.id for fill in segment.fills()} & symbols_by_id.keys()
    assert read_fills(path, before=CHOICE_DAY) == read_fills(baseline, before=CHOICE_DAY)


def test_promotion_does_not_freeze_a_later_list_into_the_forward_months(path, baseline, symbols_by_id):
    write_restricted(path, symbols_by_id.values())
    frozen = promote(open_at(path, CHOICE_DAY), "wider", "tester", "Steadier.")
    track_to_end(path)
    assert read_fills(path, before=CHOICE_DAY) == read_fills(baseline, "wider", CHOICE_DAY)
    assert not any(count_shares(read_fills(path), id_) for id_ in symbols_by_id)
    home = Home(baseline)
    assert frozen.in_sample == select_account(home, candidate="wider", in_sample=True)[0].frozen.in_sample


def test_plan_and_explain_date_a_list_that_is_not_recorded_yet(path, symbols_by_id):
    write_restricted(path, symbols_by_id.values())
    home, id_ = open_at(path, CHOICE_DAY), next(iter(symbols_by_id))
    contexts = [month_context(home, Month.parse(month)) for month in ("2024-10", "2024-11")]
    previews = [plan(context).targets for context in contexts]
    assert [explain_stock(context, id_).cause for context in contexts] == ["rank", "restricted"]
    track(home, None)
    assert previews == [plan(month_context(home, context.month)).targets for context in contexts]


def test_a_changed_kind_applies_from_the_next_decision(path, market, baseline, symbols_by_id):
    def reclassify(table):
        is_excluded = pc.is_in(table["id"], pa.array(map(int, symbols_by_id)))
        return table.set_column(3, "kind", pc.if_else(is_excluded, "fund", table["kind"]))

    directory = edit_market(market, path / "edited", securities=reclassify)
    change_settings(path, {"market.folder": str(directory)})
    home, november = open_at(path, CHOICE_DAY), date(2024, 11, 1)
    preview = plan(month_context(home, Month.of(CHOICE_DAY))).targets
    track(home, FREEZE_DAY)
    track_to_end(path)
    for account in ACCOUNTS:
        assert read_fills(path, account, november) == read_fills(baseline, account, november)
        assert not any(count_shares(read_fills(path, account), id_) for id_ in symbols_by_id)
    assert preview.keys() == symbols_by_id.keys()
    home, id_ = Home(path), next(iter(symbols_by_id))
    assert recompute(home, home.journal()).drift == []
    before, after = (explain_stock(month_context(home, Month.of(day)), id_) for day in (CHOICE_DAY, november))
    assert before.drifted == []
    assert before.cause == "rank"
    assert "not a common stock" in after.reason


def test_a_halt_stops_no_earlier_rebalance(path, baseline):
    track(open_at(path, FREEZE_DAY, 20), FREEZE_DAY)
    control.halt(open_at(path, CHOICE_DAY), "tester", "A test.", Outcome())
    tick_daemon(path, LAST_DAY)
    assert read_fills(path) == read_fills(baseline, before=CHOICE_DAY)
    assert Home(path).journal().state.replay.mark.day == LAST_DAY


def test_a_resume_restores_no_rebalance_that_the_halt_covered(path, baseline):
    control.halt(open_at(path, date(2024, 8, 20)), "tester", "A test.", Outcome())
    control.resume(open_at(path, date(2024, 9, 20)), "tester", "Reviewed.", Outcome())
    track_to_end(path)
    segments = read_segments(path)
    assert [str(event.month) for event in history.events_of(segments, ev.Missed)] == ["2024-09"]
    assert [decision.month.number for decision in history.events_of(segments, ev.Decided)] == [
        7,
        8,
        10,
        11,
        12,
    ]
    assert read_fills(path, "traded ungated") == read_fills(baseline, "traded ungated")


def test_a_flatten_closes_a_forward_replay_at_the_next_close(path, baseline):
    track(open_at(path, FREEZE_DAY, 20), FREEZE_DAY)
    outcome = Outcome()
    flatten(open_at(path, CHOICE_DAY), "tester", "A test.", outcome)
    assert "first close from 2024-10-15" in outcome.lines[-1].text
    assert "waits for the first close" in done("review", "--json", "--home", path).json["flatten"]
    tick_daemon(path, LAST_DAY)
    assert read_fills(path, before=CHOICE_DAY) == read_fills(baseline, before=CHOICE_DAY)
    assert read_fills(path)[-1][0] == CHOICE_DAY
    assert Home(path).journal().state.replay.portfolio.positions == {}


@pytest.mark.parametrize(("resume_hour", "is_closed"), [(13, False), (17, True)])
def test_a_resume_cancels_a_flatten_only_before_its_close(path, baseline, resume_hour, is_closed):
    track(open_at(path, FREEZE_DAY, 20), FREEZE_DAY)
    flatten(open_at(path, CHOICE_DAY), "tester", "A test.", Outcome())
    control.resume(open_at(path, CHOICE_DAY, resume_hour), "tester", "Reviewed.", Outcome())
    track(open_at(path, LAST_DAY), date(2024, 10, 31))
    assert (Home(path).journal().state.replay.portfolio.positions == {}) == is_closed
    assert read_fills(path, before=CHOICE_DAY) == read_fills(baseline, before=CHOICE_DAY)


@pytest.mark.parametrize("action", [control.halt, control.resume])
@pytest.mark.parametrize(("hour", "is_stopped"), [(13, True), (17, False)])
def test_a_simulated_flatten_is_reported_as_stopped_only_before_its_close(path, action, hour, is_stopped):
    track(open_at(path, FREEZE_DAY, 20), FREEZE_DAY)
    flatten(open_at(path, CHOICE_DAY), "tester", "A test.", Outcome())
    outcome = Outcome()
    action(open_at(path, CHOICE_DAY, hour), "tester", "Reviewed.", outcome)
    assert any("flatten is stopped" in line.text for line in outcome.lines) == is_stopped
    titles = [notice.title for notice in Home(path).journal().state.undelivered.values()]
    assert ("The flatten was stopped" in titles) == is_stopped


def test_a_loss_limit_judges_only_the_days_after_it_was_recorded(path):
    change_settings(path, {"halts.daily_loss": 0.0001})
    track(open_at(path, date(2024, 9, 3)), FREEZE_DAY)
    change_settings(path, {"halts.daily_loss": 1.0})
    track(open_at(path, CHOICE_DAY), None)
    for account in ACCOUNTS:
        days = [event.day for event in history.events_of(read_segments(path, account), ev.WouldHalt)]
        assert date(2024, 9, 3) <= min(days) <= max(days) < CHOICE_DAY


def test_a_lowered_timeout_skips_no_earlier_forward_month(market, tmp_path):
    source = "import time\n\nclass Model:\n    def forecast(self, window, today):\n"
    source += "        time.sleep(0.05)\n        return today.z[:, 0]\n\ndef make():\n    return Model()\n"
    (tmp_path / "slow.py").write_text(source, encoding="utf-8")
    make_home(tmp_path, market, **SETTINGS | {"model.name": "slow.py:make", "gate.enabled": False})
    freeze(open_at(tmp_path, FREEZE_DAY), new=False, reason="")
    change_settings(tmp_path, {"limits.model_seconds": 0.001})
    track(open_at(tmp_path, CHOICE_DAY), CHOICE_DAY)
    decisions = history.events_of(read_segments(tmp_path), ev.Decided)
    assert [decision.gate.cause for decision in decisions] == ["disabled"] * 4


def test_a_retired_candidate_is_replayed_up_to_its_retirement(path, baseline):
    retire(open_at(path, CHOICE_DAY), "wider", "tester", "Losing.")
    assert track_to_end(path).candidates["wider"].last == date(2024, 10, 14)
    for account in ("wider", "wider ungated"):
        assert read_fills(path, account) == read_fills(baseline, account, CHOICE_DAY)


def test_a_retired_candidate_that_cannot_be_replayed_is_reported_once(path):
    retire(open_at(path, CHOICE_DAY), "wider", "tester", "Losing.")
    (path / "strategies" / "candidate-wider.db").write_bytes(b"damaged")
    for _ in range(2):
        track_to_end(path)
    notices = [event for event in Home(path).journal().events(ev.HOME) if isinstance(event, ev.Noticed)]
    (body,) = [notice.body for notice in notices if "up to its retirement" in notice.title]
    assert "omit forward days through 2024-10-14" in body


def test_a_replaced_experiment_is_replayed_up_to_the_new_freeze(path):
    change_settings(path, {"targets.quantiles": 4})
    freeze(open_at(path, CHOICE_DAY), new=True, reason="Wider legs.")
    assert Home(path).journal().state.accounts["replayed-1"].mark.day == date(2024, 10, 14)


def test_a_correction_is_listed_with_the_months_that_were_replayed_with_it(market, tmp_path):
    overrides = '[OLD]\nsic = 3571\n[FUND]\nkind = "fund"\n'
    Home(tmp_path).overrides_file.write_text(overrides, encoding="utf-8")
    freeze_home(tmp_path, market)
    assert track(open_at(tmp_path, date(2024, 9, 1)), date(2024, 8, 30)).corrections == []
    edited = overrides.replace("fund", "other") + "[NEW]\nshares = { 2024-01-02 = 1 }\n"
    Home(tmp_path).overrides_file.write_text(edited, encoding="utf-8")
    change_settings(tmp_path, {"market.closed_days": ["2024-09-10"]})
    home = open_at(tmp_path, CHOICE_DAY)
    upgraded = ev.Upgraded(1, CHOICE_DAY, 2, METHOD_VERSION, "", Month.parse("2024-09"), "tester")
    home.journal().record(ev.HOME, upgraded)
    corrections = track(home, None).corrections
    assert [(item.source, item.subjects) for item in corrections] == [
        ("upgrade", [f"method {METHOD_VERSION}"]),
        ("overrides.toml", ["NEW"]),
        ("market.closed_days", ["2024-09-10"]),
    ]
    for correction in corrections:
        assert correction.recorded_on == CHOICE_DAY
        assert list(map(str, correction.months)) == ["2024-09", "2024-10"]
    expected = "overrides.toml (NEW) was recorded on 2024-10-15. 2024-09 to 2024-10 were replayed after it"
    assert expected in done("track", "--home", tmp_path).out
    assert expected in page_of(Home(tmp_path))
