"""The replay in zipline-reloaded: `python zipline_peer.py CASE.npz ingest`, and then the same with `run`."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from zipline import api, run_algorithm
from zipline.data import bundles
from zipline.finance import commission, slippage

case = dict(np.load(sys.argv[1]))
days, close = pd.DatetimeIndex(case["days"].astype("M8[ns]")), case["close"]
books = dict(zip(case["rows"].tolist(), case["weights"], strict=True))
os.environ["ZIPLINE_ROOT"] = str(Path(sys.argv[1]).parent / "zipline")


@bundles.register("case", calendar_name="XNYS", start_session=days[0], end_session=days[-1])
def write_bundle(environ, assets, minute_bars, daily_bars, adjustments, *_):
    names = range(close.shape[1])
    listed = {"symbol": [f"S{name}" for name in names], "start_date": days[0], "end_date": days[-1]}
    exchanges = pd.DataFrame({"exchange": ["XNYS"], "canonical_name": "XNYS", "country_code": "US"})
    assets.write(pd.DataFrame(listed | {"exchange": "XNYS"}), exchanges=exchanges)
    daily_bars.write(
        (
            name,
            pd.DataFrame(dict.fromkeys(["open", "high", "low", "close"], close[:, name]), days).assign(
                volume=1e8
            ),
        )
        for name in names
    )
    adjustments.write()


def initialize(context):
    api.set_slippage(slippage.FixedBasisPointsSlippage(float(case["slippage"]) * 1e4))
    api.set_commission(commission.PerShare(float(case["per_share"]), min_trade_cost=0))
    context.assets, context.row = [api.sid(name) for name in range(close.shape[1])], 0
    context.shares = np.zeros(close.shape[1])


def handle_data(context, data):
    """An order fills at the next close, so it is placed a day early, and sized on that close."""
    context.row += 1
    if context.row in books:
        prices = close[context.row]
        shares = (books[context.row] * (context.portfolio.cash + context.shares @ prices) / prices).round()
        for name in np.flatnonzero(shares != context.shares):
            api.order(context.assets[name], int(shares[name] - context.shares[name]))
        context.shares = shares


if sys.argv[2] == "ingest":
    bundles.ingest("case")
else:
    start = time.process_time()
    daily = run_algorithm(
        days[0],
        days[-1],
        initialize,
        float(case["cash"]),
        handle_data,
        bundle="case",
        default_extension=False,
    )
    seconds = time.process_time() - start
    result = {"equity": daily.portfolio_value.tolist()[1:], "fills": int(daily.transactions.map(len).sum())}
    print(json.dumps({"seconds": seconds, "result": result}))
