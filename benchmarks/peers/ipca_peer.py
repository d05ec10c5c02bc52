"""Rolling IPCA in the `ipca` package: `python ipca_peer.py CASE.npz...`.

It runs in portfolio mode, at its default tolerance, and starts each window from the last one's loadings.
"""

import json
import sys

import numpy as np
from ipca import InstrumentedPCA
from timing import rolling


def forecasts(z, labels, window, factors):
    stocks, loadings = z.shape[1], None
    instruments = np.concatenate([np.ones((*z.shape[:2], 1)), z], axis=2)
    index = np.column_stack([np.tile(np.arange(stocks), window), np.repeat(np.arange(window), stocks)])
    for month in range(window, len(z)):
        past = slice(month - window, month)
        x, y = instruments[past].reshape(window * stocks, -1), labels[past].ravel()
        fit = InstrumentedPCA(factors).fit(x, y, index, Gamma=loadings, data_type="portfolio", quiet=True)
        loadings = fit.Gamma
        yield (instruments[month] @ (loadings @ fit.Factors.mean(axis=1))).tolist()


def run(case):
    return rolling(forecasts(case["z"], case["labels"], int(case["window"]), int(case["factors"])))


print(json.dumps([run(np.load(path)) for path in sys.argv[1:]]))
