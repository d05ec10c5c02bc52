"""What a drill found."""

from msgspec import Struct, field


class Check(Struct, frozen=True):
    """One thing that the code assumes of the broker."""

    name: str
    passed: bool
    detail: str


class Findings(Struct):
    """What `decile drill --json` prints."""

    passed: bool = False
    flat: bool = True
    symbol: str | None = None
    checks: list[Check] = field(default_factory=list)
    fill_seconds: dict[str, float] = field(default_factory=dict)
    """By order, from sending it until it was seen filled."""
    position_lag_seconds: dict[str, float] = field(default_factory=dict)
    """By order, from then until the position showed it."""
    universe: int = 0
    fresh_prices: float | None = None
    """The share of the universe with a real-time trade in this session."""
    priced: float | None = None
    """The same, with quotes and delayed prices."""

    def check(self, name: str, passed: object, detail: str) -> bool:
        self.checks.append(Check(name, bool(passed), detail))
        return bool(passed)
