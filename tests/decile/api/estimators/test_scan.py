import pandas as pd
import pytest
from sklearn.base import clone

from config.errors import BadInputError
from config.models import RegimeSettings
from decile.api.estimators.scan import BreakScan
from signals.breaks import BreakScanner
from tests.signals.planted import factors_of, regime_returns

RETURNS = regime_returns([(180, [0], 0.01), (120, [1, 2], 0.05)])
FRAME = pd.DataFrame(RETURNS, pd.date_range("1990-01-31", periods=300, freq="ME"), list("ABC"))


def test_it_equals_the_scanner_in_any_row_order():
    scan, fitted = BreakScanner(RegimeSettings()).scan(factors_of(RETURNS)), BreakScan().fit(FRAME[::-1])
    assert (fitted.log_ml_, fitted.premia_.to_dict()) == (scan.log_ml, scan.regimes[-1].premia)
    assert list(fitted.breaks_) == [pd.Period("2004-12")] == list(fitted.regimes_["last"][:-1])
    assert fitted.factors_ == ["B", "C"]
    assert fitted.predict(FRAME).tolist() == [0] * 180 + [1] * 120


def test_the_count_or_the_dates_can_be_fixed():
    assert len(clone(BreakScan(n_breaks=2)).fit(FRAME).breaks_) == 2
    assert BreakScan(max_breaks=0).fit(FRAME).predict(FRAME).eq(0).all()
    for at in ("2001-03", ["2001-03"], [pd.Timestamp("2001-03-31")], pd.PeriodIndex(["2001-03"], freq="M")):
        assert list(BreakScan(at=at).fit(FRAME).breaks_) == [pd.Period("2001-03")]


@pytest.mark.parametrize(
    ("scan", "frame", "message"),
    [
        (BreakScan(), RETURNS, "must be a pandas DataFrame"),
        (BreakScan(), FRAME.reset_index(drop=True), "is not a month"),
        (BreakScan(), FRAME.drop(FRAME.index[5]), "lacks a return for 1990-06"),
        (BreakScan(), FRAME.set_axis(pd.date_range("1990", periods=300)), "two rows for 1990-01"),
        (BreakScan(), FRAME[:100], "Too little factor history"),
        (BreakScan(min_months=1), FRAME, "min_months is 1"),
        (BreakScan(n_breaks=1.5), FRAME, "whole number"),
    ],
)
def test_bad_input_names_its_cause(scan, frame, message):
    with pytest.raises(BadInputError, match=message):
        scan.fit(frame)
