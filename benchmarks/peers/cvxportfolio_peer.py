"""The nearest problem to the neutral book's that cvxportfolio states: `python cvxportfolio_peer.py CASE.npz`.

It has its own 15-factor model of the same 252 days, the same score, cost and bounds, and a hard bound on beta.
The bounds follow the last book, so each month is a new policy, as it would be in a monthly job.
"""

import json
import sys
import warnings

import cvxportfolio as cvx
import numpy as np
import pandas as pd
from timing import rolling

warnings.simplefilter("ignore")


def books(days, returns, scores):
    names = [str(at) for at in range(returns.shape[1])]
    frame = pd.DataFrame(returns, pd.DatetimeIndex(days).as_unit("ns"), names).assign(USDOLLAR=0.0)
    count, held = len(names), np.zeros(len(names))
    cap = 20 / count
    for month, score in enumerate(scores):
        past = frame.iloc[21 * month + 1 : 21 * month + 254]
        place, market = score.argsort().argsort(), past[names].iloc[:-1].mean(axis=1)
        upper = np.where(place >= 0.9 * count, cap, np.where(place >= count / 2, held.clip(0, cap), 0))
        lower = np.where(place < 0.1 * count, -cap, np.where(place < count / 2, held.clip(-cap, 0), 0))
        beta = past[names].iloc[:-1].T @ market / (market @ market)
        objective = (
            cvx.ReturnsForecast(pd.Series(0.003 * (score - score.mean()) / score.std(), names))
            - 5 * 21 * cvx.FactorModelCovariance(num_factors=15)
            - cvx.TransactionCost(a=0.0025, b=None)
        )
        constraints = [
            cvx.MaxWeights(pd.Series(upper, names)),
            cvx.MinWeights(pd.Series(lower, names)),
            cvx.FixedFactorLoading(pd.Series(1.0 * (place >= count / 2), names), 1),
            cvx.FixedFactorLoading(pd.Series(1.0 * (place < count / 2), names), -1),
            cvx.FactorMaxLimit(beta, 0.02),
            cvx.FactorMinLimit(beta, -0.02),
        ]
        policy = cvx.SinglePeriodOptimization(
            objective, constraints, include_cash_return=False, solver="CLARABEL"
        )
        data = cvx.UserProvidedMarketData(past, cash_key="USDOLLAR", min_history=pd.Timedelta(0))
        trades = policy.execute(pd.Series([*held, 1 - held.sum()], frame.columns), data, past.index[-1])[0]
        held = held + trades[names].to_numpy()
        yield held.tolist()


print(json.dumps(rolling(books(**np.load(sys.argv[1])))))
