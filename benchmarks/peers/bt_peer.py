"""The replay in bt: `python bt_peer.py CASE.npz`."""

import json
import sys

import bt
import numpy as np
import pandas as pd
from timing import repeated

case = dict(np.load(sys.argv[1]))
close = pd.DataFrame(case["close"], pd.DatetimeIndex(case["days"])).rename(columns=str)
weights = pd.DataFrame(case["weights"], close.index[case["rows"]], close.columns).replace(0, np.nan)
slippage, per_share = float(case["slippage"]), float(case["per_share"])


def replay():
    backtest = bt.Backtest(
        bt.Strategy("scripted", [bt.algos.WeighTarget(weights), bt.algos.Rebalance()]),
        close,
        integer_positions=False,  # Its rounding to whole shares moves equity by 0.3% over the case.
        initial_capital=float(case["cash"]),
        commissions=lambda quantity, price: abs(quantity) * (price * slippage + per_share),
    )
    backtest.run()
    return backtest


timed = repeated(replay)
strategy = timed["result"].strategy
fills = int(np.count_nonzero(np.diff(strategy.positions.fillna(0), axis=0)))
print(json.dumps(timed | {"result": {"equity": strategy.values.tolist()[2:], "fills": fills}}))
