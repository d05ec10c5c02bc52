"""When the stand-in exchange misbehaves. exchange.py says what each fault does."""

from collections import Counter
from dataclasses import dataclass

TRADING_ENDPOINTS = (
    "clock", "calendar", "account", "positions", "assets", "submit", "cancel", "orders", "lookup", "activities"
)  # fmt: skip
DATA_ENDPOINTS = ("latest", "quotes", "bars", "actions")

REQUEST_FAULTS = (
    "429", "500", "500_after", "504", "504_after", "timeout", "timeout_after", "late_arrival", "cut_after",
    "html", "html_after", "html_404", "redirect",
)  # fmt: skip
ORDER_FAULTS = (
    "partial_fill", "late_fill", "no_fill", "reject", "late_reject", "lost_borrow", "stuck_cancel", "lag",
    "repeated_fill", "odd_row",
)  # fmt: skip


@dataclass
class Rule:
    fault: str
    endpoints: tuple[str, ...]
    probability: float = 1.0
    times: float = float("inf")
    skip: int = 0


class Faults:
    def __init__(self, random):
        self._random = random
        self._rules = []
        self.fired = Counter()

    def next(self, fault, times=1, *, on=(), skip=0):
        """Strike the next `times` chances, after letting `skip` pass. `on` is an endpoint, or several."""
        self._add(fault, on, times=times, skip=skip)

    def always(self, fault, *, on=()):
        self._add(fault, on)

    def chance(self, fault, probability, *, on=()):
        self._add(fault, on, probability=probability)

    def clear(self):
        self._rules = []

    def draw(self, among, endpoint=None):
        """The first rule's fault that strikes now, of those in `among`, or None."""
        for rule in self._rules:
            if rule.fault not in among or rule.times <= 0:
                continue
            if endpoint and rule.endpoints and endpoint not in rule.endpoints:
                continue
            if rule.skip:
                rule.skip -= 1
            elif rule.probability >= 1 or self._random.random() < rule.probability:
                rule.times -= 1
                self.fired[rule.fault] += 1
                return rule.fault
        return None

    def strikes(self, fault, endpoint=None):
        return self.draw((fault,), endpoint) is not None

    def _add(self, fault, on, **when):
        endpoints = (on,) if isinstance(on, str) else tuple(on)
        assert fault in REQUEST_FAULTS + ORDER_FAULTS, f"no such fault: {fault}"
        assert set(endpoints) <= {*TRADING_ENDPOINTS, *DATA_ENDPOINTS}, f"no such endpoint: {on}"
        self._rules = [*self._rules, Rule(fault, endpoints, **when)]
