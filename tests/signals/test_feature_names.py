from dataclasses import replace

import numpy as np
from lightgbm import LGBMRegressor

from signals.user.adapter import Adapted
from tests.signals.planted import ranks, window_of


def test_a_characteristic_with_punctuation_works_with_lightgbm():
    random = np.random.default_rng(0)
    characteristics = [ranks(random, 200, 3) for _ in range(3)]
    window = window_of(characteristics, [z[:, 0] for z in characteristics])
    names = ("ev/ebitda,_ttm", "ev/ebitda__ttm", 'beta[60]<"x">:{y}')
    samples = tuple(
        replace(sample, section=replace(sample.section, names=names)) for sample in window.samples
    )
    regressor = LGBMRegressor(n_estimators=20, n_jobs=1, verbose=-1)
    forecast = Adapted(regressor).forecast(replace(window, samples=samples), samples[0].section)
    assert np.corrcoef(forecast.values, characteristics[0][:, 0])[0, 1] > 0.95
