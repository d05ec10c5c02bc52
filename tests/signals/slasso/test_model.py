import json
from dataclasses import replace

import numpy as np
import pytest
import skglm
from sklearn.linear_model import Lasso, lars_path
from threadpoolctl import ThreadpoolController

from config.models import SlassoSettings
from config.months import Month
from config.settings import Settings
from market.folder import load_market
from signals.panel import Panel
from signals.slasso import Slasso, group, selection
from signals.slasso.dictionary import HermiteDictionary
from tests.shared import US_MARKET, needs_real_data
from tests.signals.planted import instruments
from tests.signals.slasso.panels import NAMES, last, named_window, nothing, one_of_each, planted

RULES = ["bic", "validation"]
FACTORS = np.random.default_rng(1).normal(0.02, 0.04, (30, 2))


def forecast(window, **settings):
    return Slasso(SlassoSettings(**settings)).forecast(window, last(window))


def with_exposure(zs, labels):
    return [y + z[:, 1] * g[0] - 0.5 * z[:, 4] * g[1] for z, y, g in zip(zs, labels, FACTORS, strict=True)]


def plain_regression(zs, labels, k):
    """Each month's terms and target, by least squares on the stacked rows."""
    stacked = [np.kron([1, *g], instruments(z)) for z, g in zip(zs, FACTORS, strict=True)]
    gamma = np.linalg.lstsq(np.vstack(stacked), np.concatenate(labels))[0]
    gamma[: len(NAMES) + 1] = 0
    targets = [y - rows @ gamma for y, rows in zip(labels, stacked, strict=True)]
    terms = [HermiteDictionary(NAMES, k).expand(z, z[:, 0], np.isnan(z)).T for z in zs]
    return [x - x.mean(axis=0) for x in terms], [y - y.mean() for y in targets]


def plain_group_path(x, y, k, first, shares):
    kept = [block.terms for block in HermiteDictionary(NAMES, k).blocks(k) if first[block.terms].any()]
    weights = np.array([1 / np.linalg.norm(first[terms]) for terms in kept])
    top = max(np.linalg.norm(y @ x[:, terms]) / w for terms, w in zip(kept, weights, strict=True)) / len(y)
    path, terms = np.zeros((len(shares), x.shape[1])), np.concatenate(kept)
    for row, share in zip(path, shares, strict=True):
        peer = skglm.GroupLasso(list(map(len, kept)), top * share, weights, tol=1e-11, fit_intercept=False)
        row[terms] = peer.fit(x[:, terms], y).coef_
    return path


def plain_steps(x, y, k, score):
    penalties, _, path = lars_path(x, y, Gram="auto", method="lasso")
    path[np.abs(path) < 1e-15] = 0
    first, shares = np.argmin([score(b) for b in path.T]), np.logspace(0, -4, 21)[1:]
    groups = plain_group_path(x, y, k, path[:, first], shares)
    second = np.argmin([score(b) for b in groups])
    return score(groups[second]), k, groups[second], penalties[first] / penalties[0], shares[second]


def plain_search(zs, labels, k, rule):
    xs, ys = plain_regression(zs, labels, k)
    cut = 30 if rule == "bic" else 18
    x, y = np.vstack(xs[:cut]), np.concatenate(ys[:cut])
    if rule == "bic":
        n = len(y)
        return plain_steps(x, y, k, lambda b: n * np.log(np.var(y - x @ b)) + np.log(n) * np.count_nonzero(b))
    later_x, later_y = np.vstack(xs[cut:]), np.concatenate(ys[cut:])
    return plain_steps(x, y, k, lambda b: np.var(later_y - later_x @ b))


@pytest.mark.parametrize("rule", RULES)
def test_the_whole_fit_matches_a_full_search_by_scikit_learn_and_skglm(rule):
    zs, labels = planted(one_of_each, stocks=150)
    labels = with_exposure(zs, labels)
    _, k, coefficients, first_share, second_share = min(plain_search(zs, labels, k, rule) for k in (2, 3))
    xs, ys = plain_regression(zs, labels, k)
    if rule == "validation":
        x, y = np.vstack(xs), np.concatenate(ys)
        lasso = Lasso(first_share * np.abs(y @ x).max() / len(y), fit_intercept=False, tol=1e-12).fit(x, y)
        coefficients = plain_group_path(x, y, k, lasso.coef_, [second_share])[0]
    ours = forecast(named_window(zs, labels, FACTORS), selection=rule, max_basis=3)
    assert ours.summary["k"] == k
    assert ours.values == pytest.approx(xs[-1] @ coefficients, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_lines_curves_and_size_interactions_are_told_apart(seed):
    summary = forecast(named_window(*planted(one_of_each, seed))).summary
    assert set(summary["picked"]) == {"a:line", "b:curve", "c:surface"}
    assert summary["picked"]["a:line"] == pytest.approx(0.01, rel=0.2)
    assert json.loads(json.dumps(summary))["converged"] is True


def test_a_wavy_curve_gets_a_larger_basis():
    assert forecast(named_window(*planted(lambda size, a, *_: 0.02 * np.cos(4 * a)))).summary["k"] == 5


def test_size_is_the_partner_even_when_it_is_not_a_characteristic():
    zs, labels = planted(one_of_each)
    window = named_window(zs, labels)
    samples = [
        replace(s, section=replace(s.section, z=s.section.z[:, 1:], names=NAMES[1:])) for s in window.samples
    ]
    assert "c:surface" in forecast(replace(window, samples=tuple(samples))).summary["picked"]


def test_blocks_add_up_to_the_forecast_and_trace_the_truth():
    window = named_window(*planted(one_of_each, noise=0.01))
    fit, grid = Slasso(SlassoSettings()).fit(window), np.linspace(-0.45, 0.45, 7)
    assert fit.contributions(last(window)).sum(axis=1) == pytest.approx(forecast(window).values)
    blocks, x = {block.label: block for block in fit.blocks}, 12**0.5 * grid
    assert blocks["a:line"].evaluate(grid) == pytest.approx(0.01 * x, abs=1e-3)
    assert np.ptp(blocks["b:curve"].evaluate(grid) - 0.03 * np.exp(-(x**2) / 2)) < 1e-3
    surface = blocks["c:surface"].evaluate(grid[:, None], grid)
    assert surface == pytest.approx(0.015 * np.outer(np.sin(x), np.sin(x)), abs=4e-3)


@pytest.mark.parametrize("seed", range(5))
def test_noise_gives_no_view(seed):
    result = forecast(named_window(*planted(nothing, seed)))
    assert result.values is None
    assert result.summary["picked"] == {}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(3))
def test_barring_the_empty_model_always_gives_a_view(rule, seed):
    window = named_window(*planted(nothing, seed))
    assert np.ptp(forecast(window, selection=rule, allow_empty=False).values) > 0


@pytest.mark.parametrize("noise", [0.0, 0.05])
def test_factor_exposure_alone_gives_no_view_with_regimes_on(noise):
    zs, labels = planted(nothing, noise=noise)
    labels = with_exposure(zs, labels)
    assert forecast(named_window(zs, labels, FACTORS)).values is None
    assert "a:line" in forecast(named_window(zs, labels)).summary["picked"]


@pytest.mark.parametrize("rule", RULES)
def test_equal_returns_give_no_view_whatever_the_settings(rule):
    window = named_window(*planted(nothing, noise=0))
    assert forecast(window, selection=rule, allow_empty=False).values is None


def test_a_characteristic_that_is_missing_today_gives_no_view():
    window = named_window(*planted(lambda size, a, *_: 0.01 * a))
    today = replace(last(window), z=last(window).z * [1, 0, 1, 1, 1])
    assert Slasso(SlassoSettings()).forecast(window, today).values is None


@pytest.mark.parametrize("rule", RULES)
def test_a_fit_does_not_depend_on_earlier_fits(rule):
    zs, labels = planted(one_of_each, stocks=150)
    model = Slasso(SlassoSettings(selection=rule))
    for first, factors in [(0, 2), (1, 2), (2, 1), (5, 0), (3, 2), (3, 2)]:
        months = slice(first, first + 24)
        window = named_window(zs[months], labels[months], FACTORS[months, :factors])
        warm, cold = model.forecast(window, last(window)), forecast(window, selection=rule)
        assert (warm.values.tobytes(), warm.summary) == (cold.values.tobytes(), cold.summary)
        labels[10] = labels[10] + 0.001 * zs[10][:, 2]  # A revision inside the window.


@pytest.mark.parametrize("rule", RULES)
def test_duplicate_constant_and_tied_characteristics_still_find_the_signal(rule):
    zs, noise = planted(nothing)
    for z in zs:
        z[:, 2], z[:, 3], z[:, 4] = z[:, 1], 0, np.sign(z[:, 4]) / 4
    truth = [0.03 * z[:, 1] + 0.04 * z[:, 4] for z in zs]
    result = forecast(named_window(zs, list(map(np.add, truth, noise)), FACTORS), selection=rule)
    assert result.summary["converged"]
    assert not [label for label in result.summary["picked"] if label.startswith("c:")]
    assert np.corrcoef(result.values, truth[-1])[0, 1] > 0.95


def test_the_scale_of_returns_changes_no_choice():
    zs, labels = planted(one_of_each)
    usual, percent = (forecast(named_window(zs, [y * scale for y in labels])) for scale in (1, 100))
    assert percent.values == pytest.approx(100 * usual.values, abs=1e-8)


def test_the_solvers_run_on_one_blas_thread(monkeypatch):
    threads, solve = set(), group.dposv

    def spy(*args, **options):
        threads.update(pool["num_threads"] for pool in pools.info())
        return solve(*args, **options)

    monkeypatch.setattr(group, "dposv", spy)
    pools = ThreadpoolController().select(user_api="blas")
    with pools.limit(limits=2):
        forecast(named_window(*planted(one_of_each)))
    assert threads <= {1}
    assert threads or not pools.info()


@needs_real_data
def test_stopping_early_changes_no_real_fit(monkeypatch):
    panel, model = Panel(load_market(US_MARKET), Settings()), Slasso(SlassoSettings())
    for month in panel.first_forecast.through(Month.parse("2024-07"))[::6]:
        window = panel.window(month, {"MKT": 0.007, "RMW": 0.003})
        early = model.fit(window).summary()
        with monkeypatch.context() as patch:
            patch.setattr(selection, "PATIENCE", 10**6)
            assert model.fit(window).summary() == early
