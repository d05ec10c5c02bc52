"""Named sets of changes to the default settings."""

from typing import Any

from config.errors import BadInputError
from config.spec import CHARACTERISTICS

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "neutral": {"targets.weighting": "optimal", "gate.turnover": "strategy"},
    "wide": {},  # Its characteristics depend on the market folder: see `decile.experiment.presets`.
    # The large-cap adaptation in the S-LASSO review, which leaves it to be checked out of sample.
    "review": {
        "signals.characteristics": list(CHARACTERISTICS[:5]),
        "universe.refresh": "yearly",
        "model.name": "slasso",
        "regimes.enabled": False,
        "slasso.selection": "validation",
        "slasso.allow_empty": False,
        "gate.enabled": False,
        "account.leg": 1.0,
        "costs.slippage_bps": 0.0,
        "costs.borrow_rate": 0.0,
    },
}


def preset(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise BadInputError(f"There is no preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    return PRESETS[name]
