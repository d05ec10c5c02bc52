"""Where an account stands in its monthly cycle of decisions and plans."""

from dataclasses import dataclass, field
from datetime import date

from config.months import Month
from state import events as ev


@dataclass
class Cycle:
    """The latest decision, and what came of the latest plans."""

    decided: ev.Decided | None = None
    renewed: ev.Decided | None = None
    """The last decision that was traded."""
    settled_month: Month | None = None
    """The last month that needs nothing more to be planned: shut, planned or missed."""
    planned_on: dict[ev.Purpose, date] = field(default_factory=dict)
    finished: ev.Finished | None = None
    denied: ev.Denied | None = None

    def has_settled(self, month: Month) -> bool:
        """Whether `month` needs nothing more to be planned."""
        return self.settled_month is not None and self.settled_month >= month

    def decision_for(self, month: Month) -> ev.Decided | None:
        return self.decided if self.decided and self.decided.month == month else None

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.Decided():
                self.decided = event
                if not event.gate.open:
                    self.settled_month = event.month
            case ev.Missed():
                self.settled_month = event.month
            case ev.Planned(purpose="rebalance"):
                self.settled_month = Month.parse(event.plan)
            case ev.Denied():
                self.denied = event
            case ev.Finished():
                self.finished = event
                if event.purpose == "rebalance" and event.outcome == "done":
                    self.renewed = self.decided
