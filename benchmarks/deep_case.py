"""The deep models' whole walk forward on the real data, beside plain PyTorch loops of the same nets."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.bench import Bench
from benchmarks.processes import decile, peer, require
from benchmarks.tables import Row, budget, race
from config.settings import Settings
from config.spec import CUTOFF
from market.folder import load_market
from signals.deep import adversarial, autoencoder
from signals.model import Sample
from signals.registry import DEEP, make_model
from strategy.forecaster import Forecaster

TOLERANCE = {"autoencoder": 0.005, "adversarial": 0.5}
"""Of the mean R2, and of the mean held-out Sharpe ratio. Rounding sends the two descents apart."""


def run(bench: Bench) -> Iterator[Row]:
    """Our time includes preparing the arrays, and compiling."""
    forecaster = Forecaster(load_market(bench.market).as_of(CUTOFF), Settings())
    months = forecaster.panel.first_forecast.through(forecaster.market.latest_month)
    windows = [
        forecaster.window(month).samples for month in months if month == months[0] or month.number == 1
    ]
    for name in DEEP:
        model, start = make_model(name, forecaster.spec), time.process_time()
        summaries = [model.train(samples).summary for samples in windows]
        seconds, path = time.process_time() - start, bench.folder() / "windows.npz"
        arrays = {
            f"{n}-{at}": each for n, w in enumerate(windows) for at, each in enumerate(_arrays(name, w))
        }
        np.savez(path, **arrays)
        theirs, ours = (
            peer("torch", name, path).json,
            [each.get("r2") or each["held_out_sharpe"] for each in summaries],
        )
        gap = abs(np.mean(ours) - np.mean(theirs["result"]))
        require(gap < TOLERANCE[name], f"PyTorch's {name} differs from ours by {gap:.3f}.")
        yield race(f"`{name}`, all six fits", "A PyTorch loop", seconds, theirs["seconds"], 2)
        whole = decile(bench.home(bench.market), "compare", "--models", name)
        yield budget(f"`compare --models {name}`, cold", whole.wall_seconds, 120)


def _arrays(name: str, samples: Sequence[Sample]) -> Sequence[np.ndarray]:
    if name == "autoencoder":
        return autoencoder.as_months(samples)[0]
    fitted, held = adversarial.split(samples, adversarial.inputs_of(samples))
    return [*fitted, *held]
