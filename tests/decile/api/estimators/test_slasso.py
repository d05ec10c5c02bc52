import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from config.errors import BadInputError
from config.models import SlassoSettings
from decile.api.estimators.slasso import SLASSO
from signals.slasso import Slasso
from tests.signals.slasso.panels import NAMES, last, named_window, one_of_each, planted

ZS, LABELS = planted(one_of_each)
MONTHS = pd.period_range("2001-01", periods=30, freq="M")
X = pd.concat({month: pd.DataFrame(z, columns=NAMES) for month, z in zip(MONTHS, ZS, strict=True)})
Y = pd.Series(np.concatenate(LABELS), X.index)
FACTORS = pd.DataFrame({"MKT": np.random.default_rng(0).normal(0.01, 0.04, 30)}, MONTHS)


@pytest.mark.parametrize("selection", ["bic", "validation"])
def test_it_equals_the_traded_model(selection):
    window = named_window(ZS, LABELS, FACTORS.to_numpy())
    traded = Slasso(SlassoSettings(selection=selection)).forecast(window, last(window))
    fitted = SLASSO(selection=selection).fit(X, Y, FACTORS)
    assert fitted.predict(X).loc[MONTHS[-1]].to_numpy() == pytest.approx(traded.values)
    assert fitted.blocks_["norm"].to_dict() == pytest.approx(traded.summary["picked"])


def test_names_order_and_units_do_not_matter():
    other = np.exp(X).rename(columns={"size": "mve"}).iloc[:, ::-1].sample(frac=1, random_state=0)
    fitted = SLASSO("mve").fit(other, Y)
    assert set(fitted.contributions(other)) == {"a:line", "b:curve", "c:surface"}
    expected = SLASSO().fit(X, Y).predict(X)[other.index]
    assert fitted.predict(other).to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-7)


def test_without_size_there_are_no_surfaces():
    assert set(SLASSO(None).fit(X, Y).blocks_["kind"]) == {"line", "curve"}


def test_no_view_predicts_zero():
    fitted = SLASSO().fit(X, pd.Series(np.random.default_rng(0).normal(size=len(X)), X.index))
    assert fitted.blocks_.empty
    assert fitted.predict(X).equals(pd.Series(0.0, X.index))


def test_scikit_learns_tools_work():
    early = X.index.get_level_values(0) < MONTHS[20]
    folds = [(np.flatnonzero(early), np.flatnonzero(~early))]
    search = GridSearchCV(SLASSO(), {"size": [None, "size"]}, cv=folds).fit(X, Y)
    assert search.best_params_ == {"size": "size"}
    assert pickle.loads(pickle.dumps(search)).predict(X).equals(search.predict(X))
    with pytest.raises(NotFittedError):
        SLASSO().predict(X)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SLASSO("mve"), "no column 'mve'"),
        (SLASSO(selection="aic"), "selection"),
        (SLASSO(min_basis=4, max_basis=3), "min_basis"),
        (SLASSO(rank=False), "'size' of X is outside -0.5 to 0.5"),
    ],
)
def test_bad_input_names_its_cause(model, cause):
    with pytest.raises(BadInputError, match=cause):
        model.fit(X * [3, 1, 1, 1, 1], Y)
