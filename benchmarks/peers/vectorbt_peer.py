"""The replay in vectorbt: `python vectorbt_peer.py CASE.npz CALL_SEQ`."""

import json
import sys

import numpy as np
import pandas as pd
import vectorbt
from timing import repeated

case = dict(np.load(sys.argv[1]))
close = pd.DataFrame(case["close"], pd.DatetimeIndex(case["days"]))
weights = np.full(close.shape, np.nan)
weights[case["rows"]] = case["weights"]
fees = case["per_share"] / case["close"]


def replay():
    portfolio = vectorbt.Portfolio.from_orders(
        close,
        weights,
        size_type="targetpercent",
        size_granularity=1,
        fees=fees,
        slippage=float(case["slippage"]),
        init_cash=float(case["cash"]),
        cash_sharing=True,
        group_by=True,
        call_seq=sys.argv[2],
    )
    return {"equity": portfolio.value().tolist()[1:], "fills": len(portfolio.order_records)}


print(json.dumps(repeated(replay)))
