"""alphalens-reloaded's figures for a monthly signal: `python alphalens_peer.py CASE.npz`. It draws nothing."""

import contextlib
import io
import json
import sys
import warnings

import numpy as np
import pandas as pd
from alphalens import performance, utils
from timing import repeated

warnings.simplefilter("ignore")
case = np.load(sys.argv[1])
scores, returns = case["scores"], case["returns"]
days = pd.bdate_range("2001-01-01", periods=len(scores) + 1)  # It knows no months, so a day stands for one.
prices = pd.DataFrame(np.cumprod(np.vstack([np.ones(scores.shape[1]), 1 + returns]), axis=0), days)
factor = pd.DataFrame(scores, days[:-1]).stack().rename_axis(["date", "asset"])


def sheet():
    with contextlib.redirect_stdout(io.StringIO()):
        forward = utils.compute_forward_returns(factor, prices, range(1, 13), cumulative_returns=False)
        data = utils.get_clean_factor(factor, forward.iloc[:, :1], quantiles=10)
    later = forward.join(data[["factor"]], how="inner")
    correlations = performance.factor_information_coefficient(later)
    means = performance.mean_return_by_quantile(data, by_date=True, demeaned=False)[0]
    turnover = [performance.quantile_turnover(data["factor_quantile"], each).mean() for each in (1, 10)]
    quantiles = means.iloc[:, 0].groupby("factor_quantile").mean()
    return [*quantiles, *correlations.mean(), np.mean(turnover)]


print(json.dumps(repeated(sheet)))
