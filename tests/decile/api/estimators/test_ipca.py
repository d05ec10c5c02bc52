import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from config.errors import BadInputError
from config.models import IpcaSettings
from decile.api.estimators.ipca import IPCA
from signals.ipca import Ipca
from tests.signals.planted import factor_panel, section_of, window_of

ZS, LABELS, RETURNS, _ = factor_panel(count=4)
MONTHS = pd.period_range("2001-01", periods=30, freq="M")
X = pd.concat({month: pd.DataFrame(z, columns=list("abcd")) for month, z in zip(MONTHS, ZS, strict=True)})
Y = pd.Series(np.concatenate(LABELS), X.index)
FACTORS = pd.DataFrame({"MKT": RETURNS[:, 0]}, MONTHS)


def test_it_equals_the_traded_model():
    traded = Ipca(IpcaSettings(factors=3)).forecast(
        window_of(ZS, LABELS, RETURNS[:, :1], [0.02]), section_of(ZS[-1])
    )
    fitted = IPCA(3).fit(X, Y, FACTORS, {"MKT": 0.02})
    assert fitted.predict(X).loc[MONTHS[-1]].to_numpy() == pytest.approx(traded.values)
    assert fitted.predict(X).to_numpy() == pytest.approx(X @ fitted.coef_ + fitted.intercept_)
    assert list(fitted.loadings_) == ["MKT", "latent 1", "latent 2"]
    assert fitted.latent_factors_.index.equals(MONTHS)


@pytest.mark.parametrize("stamps", [MONTHS.astype(str), MONTHS.to_timestamp(how="end")])
def test_order_units_and_the_spelling_of_months_do_not_matter(stamps):
    x, y = (frame.set_axis(X.index.set_levels(stamps, level=0)) for frame in (np.exp(X)[list("dcab")], Y))
    fitted = IPCA(3).fit(x.sample(frac=1, random_state=0), y, FACTORS[::-1])
    expected = IPCA(3).fit(X, Y, FACTORS).predict(X)
    assert fitted.predict(X[::-1]).to_numpy() == pytest.approx(expected[::-1].to_numpy(), abs=1e-7)


def test_rows_without_a_return_are_left_out():
    unknown = X.index.get_level_values(0) == MONTHS[-1]
    assert IPCA(3).fit(X, Y.mask(unknown)).coef_.equals(IPCA(3).fit(X[~unknown], Y[~unknown]).coef_)


def test_scikit_learns_tools_work():
    assert clone(IPCA(2, rank=False)).get_params() == {"n_factors": 2, "rank": False}
    early = X.index.get_level_values(0) < MONTHS[20]
    search = GridSearchCV(IPCA(), {"n_factors": [1, 3]}, cv=[(np.flatnonzero(early), np.flatnonzero(~early))])
    best = search.fit(X, Y, factors=FACTORS).best_estimator_
    assert pickle.loads(pickle.dumps(best)).predict(X).equals(best.predict(X))
    with pytest.raises(NotFittedError):
        IPCA().predict(X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IPCA().fit(X.to_numpy(), Y), "X must be a pandas DataFrame"),
        (lambda: IPCA().fit(X[:0], Y), "X is empty"),
        (lambda: IPCA().fit(X.reset_index(drop=True), Y), "two-level index"),
        (lambda: IPCA().fit(X.swaplevel(), Y.swaplevel()), "is not a month"),
        (lambda: IPCA().fit(pd.concat([X, X[:1]]), Y), "two rows for"),
        (lambda: IPCA().fit(X[list("aab")], Y), "two columns of one name"),
        (lambda: IPCA().fit(X.assign(a="text"), Y), "'a' of X holds str"),
        (lambda: IPCA().fit(X.assign(b=np.inf), Y), "'b' of X holds an infinity"),
        (lambda: IPCA(rank=False).fit(X.assign(b=np.nan), Y), "missing values in 2001-01"),
        (lambda: IPCA().fit(X, Y.to_numpy()), "y must be a pandas Series"),
        (lambda: IPCA().fit(X, Y[1:]), "one value for each"),
        (lambda: IPCA().fit(X, Y * np.nan), "2 months or more"),
        (lambda: IPCA().fit(X, Y, FACTORS[1:]), "lacks a return for 2001-01"),
        (lambda: IPCA().fit(X, Y, FACTORS, {"SMB": 0.1}), "no number for the factor 'MKT'"),
        (lambda: IPCA().fit(X, Y, premia={"MKT": 0.1}), "without factors"),
        (lambda: IPCA(0).fit(X, Y), "n_factors.*is 0"),
        (lambda: IPCA().fit(X, Y).predict(X[["a", "b"]]), "lacks the column 'c'"),
    ],
)
def test_bad_frames_name_their_fault(call, message):
    with pytest.raises(BadInputError, match=message):
        call()
