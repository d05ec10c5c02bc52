"""Exact break dates under one normal model, in ruptures: `python ruptures_peer.py CASE.npz`."""

import json
import sys

import numpy as np
import ruptures
from timing import repeated

case = dict(np.load(sys.argv[1]))


def scan():
    search = ruptures.Dynp(model="normal", min_size=int(case["shortest"]), jump=1)
    return search.fit(case["returns"]).predict(int(case["breaks"]))[:-1]


print(json.dumps(repeated(scan)))
