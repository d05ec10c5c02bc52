"""The qualification that a promoted experiment's results need."""

from state import events as ev


def describe_promotion(frozen: ev.Frozen | None) -> str | None:
    """Return None unless `frozen` promoted a candidate."""
    if frozen is None or frozen.forward_after is None:
        return None
    return (
        f"Experiment {frozen.experiment} was frozen as a candidate on {frozen.forward_after}, and its forward "
        f"months count from then. It was chosen to trade only on {frozen.day}, so its earlier returns are not "
        f"those of the strategy traded at the time: see `decile report --experiment {frozen.experiment - 1}`."
    )
