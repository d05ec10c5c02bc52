import hashlib
import json
from pathlib import Path

import pytest

from config.errors import BadInputError
from config.method import METHOD_CHANGES
from config.months import Month
from config.presets import preset
from config.settings import Settings, parse_assignments
from config.spec import METHOD_VERSION, Spec
from decile.seams import resolve


def test_a_strategy_or_cost_setting_changes_the_hash_and_is_named():
    before = Settings()
    after = before.changed({"costs.per_share": 0.005, "gate.enabled": False})
    assert after.digest() != before.digest()
    assert after.differences(before.values()) == [
        "gate.enabled was true, is false",
        "costs.per_share was 0.004, is 0.005",
    ]


def test_broker_and_path_settings_are_no_part_of_the_spec():
    moved = Settings().changed({"broker.kind": "alpaca", "market.folder": "x", "halts.drawdown": 0.1})
    assert moved.digest() == Settings().digest()


def test_a_setting_that_a_later_release_adds_at_its_default_disturbs_nothing():
    frozen_earlier = {key: value for key, value in Spec().values().items() if key != "targets.buffer"}
    assert Spec().differences(frozen_earlier) == []
    assert Settings().changed({"targets.buffer": 0.2}).differences(frozen_earlier) != []


def test_every_method_version_says_what_it_changes():
    assert list(METHOD_CHANGES) == list(range(2, METHOD_VERSION + 1))


def test_the_defaults_change_only_with_the_method_version():
    """The hash covers departures from the defaults, so a silent change of one would go unseen."""
    digest = hashlib.sha256(json.dumps(Spec().values(), sort_keys=True).encode()).hexdigest()[:12]
    assert (METHOD_VERSION, digest) == (3, "30818954b3e6")


def test_the_review_preset_is_the_reviews_adaptation():
    review = Settings().changed(preset("review"))
    assert set(review.signals.characteristics) == {
        "size", "momentum", "book_to_market", "gross_profitability", "asset_growth"
    }  # fmt: skip
    assert (review.model.name, review.gate.enabled, review.regimes.enabled) == ("slasso", False, False)
    assert (review.account.leg, review.costs.slippage_bps, review.costs.per_share) == (1.0, 0.0, 0.004)


@pytest.mark.parametrize(
    "text", ["size, Book To Market", '["size", "book_to_market"]', "[size,book_to_market]"]
)
def test_lists_can_be_typed_in_several_ways(text):
    changes = parse_assignments([f"signals.characteristics={text}"])
    assert Settings().changed(changes).signals.characteristics == ("size", "book_to_market")


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("gate.enabld=false", "Did you mean gate.enabled"),
        ("leg=1", "Did you mean account.leg"),
        ("gate.cost_per_turnover=0.5", "gate.cost_per_turnover is 0.5"),
        ("model.name=magic", "blend, ipca"),
        ("gate.margin=nan", "finite"),
        ("gate.min_months=200", "window_months"),
        ("signals.characteristics=size,size", "only once"),
        ("gate.enabled", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named(assignment, words):
    with pytest.raises(BadInputError, match=words):
        resolve(Settings().changed(parse_assignments([assignment])), Path())


def test_months_count_across_years():
    assert str(Month.parse("2024-01") - 2) == "2023-11"
    assert Month.parse("2024-02").last_day.day == 29
    with pytest.raises(BadInputError, match="YYYY-MM"):
        Month.parse("2024-13")
