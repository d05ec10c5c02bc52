"""Reduce-only trims of a drifted book."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import copysign

from config import formats
from config.spec import RiskSettings
from state.portfolio import legs


@dataclass(frozen=True)
class Trim:
    keep: dict[str, float]
    """The share of each trimmed holding that stays."""
    reasons: list[str]

    def targets(self, positions: Mapping[str, int]) -> dict[str, int]:
        return {id_: int(positions[id_] * share) for id_, share in self.keep.items()}


class Bounds:
    """How far a book may drift from `weights`, the targets last traded."""

    def __init__(self, weights: Mapping[str, float], limits: RiskSettings) -> None:
        self.weights, self._limits = weights, limits
        # A leftover of an unfinished plan has no target of its own, and is judged as an average name.
        self._average = 2 / max(len(weights), 2)
        self._smallest = min(map(abs, [self._average, *weights.values()]))

    def trim(self, ids: Collection[str], dollars: Sequence[float], leg: float) -> Trim:
        """Bring each breach back to its target, not just to its limit, or it would breach again next day.

        `dollars` are the signed holdings of `ids`, and `leg` is what a leg should now be.
        """
        limits, reasons, after = self._limits, [], self._capped(ids, dollars, leg)
        if after != dollars:
            oversized = sum(capped != value for capped, value in zip(after, dollars, strict=True))
            reasons.append(f"{oversized} name(s) above {limits.max_name:g}x the target weight")
        long, short = kept_long, kept_short = legs(after)
        if abs(long - short) > limits.max_net * leg:
            reasons.append(
                f"net exposure of {formats.dollars(long - short)} is beyond {limits.max_net:g} "
                f"of a {formats.dollars(leg)} leg"
            )
            kept_long = kept_short = min(long, short)
        if (gross := kept_long + kept_short) > limits.max_gross * 2 * leg:
            reasons.append(
                f"gross exposure of {formats.dollars(gross)} is above {limits.max_gross:g}x {formats.dollars(2 * leg)}"
            )
            kept_long, kept_short = kept_long * 2 * leg / gross, kept_short * 2 * leg / gross
        if not reasons:
            return Trim({}, [])
        keep = {
            id_: capped / value * (kept_long / long if value > 0 else kept_short / short) if capped else 0.0
            for id_, value, capped in zip(ids, dollars, after, strict=True)
        }
        return Trim({id_: share for id_, share in keep.items() if share < 1}, reasons)

    def _capped(self, ids: Collection[str], dollars: Sequence[float], leg: float) -> Sequence[float]:
        """With each oversized holding at its target. On most days even the largest is under the least cap."""
        most = self._limits.max_name
        if max(max(dollars, default=0), -min(dollars, default=0)) <= most * (self._smallest * leg):
            return dollars
        targets = (abs(self.weights.get(id_, self._average)) * leg for id_ in ids)
        return [
            copysign(target, value) if abs(value) > most * target else value
            for value, target in zip(dollars, targets, strict=True)
        ]
