"""From weights to whole shares."""

from collections.abc import Mapping


def size(
    weights: Mapping[str, float], prices: Mapping[str, float], leg_dollars: float
) -> tuple[dict[str, int], dict[str, float]]:
    """Shares to the nearest for the names with a price, and the weights of those without."""
    shares = {id_: round(w * leg_dollars / prices[id_]) for id_, w in weights.items() if id_ in prices}
    return shares, {id_: weight for id_, weight in weights.items() if id_ not in prices}


def rounding_loss(weights: Mapping[str, float], prices: Mapping[str, float], leg_dollars: float) -> float:
    """The share of the money that whole shares put in the wrong place."""
    shares, _ = size(weights, prices, leg_dollars)
    misplaced = sum(abs(count * prices[id_] / leg_dollars - weights[id_]) for id_, count in shares.items())
    return misplaced / sum(abs(weights[id_]) for id_ in shares)
