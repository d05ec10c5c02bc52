"""Everything that follows from a ledger. Nothing else is state."""

from dataclasses import dataclass, field

from config.months import Month
from state import events as ev
from state.account import Account
from state.choice_log import LOGGED_EVENTS, ChoiceEntry
from state.drills import Drills
from state.ledger import Entry
from state.records import Restriction


@dataclass
class State:
    home_id: str = ""
    specs_tried: set[str] = field(default_factory=set)
    experiments: list[ev.Frozen] = field(default_factory=list)
    candidates: dict[str, ev.CandidateFrozen] = field(default_factory=dict)
    retired: dict[str, ev.Retired] = field(default_factory=dict)
    upgrades: list[ev.Upgraded] = field(default_factory=list)
    forgotten: list[ev.Forgotten] = field(default_factory=list)
    halts: dict[str, ev.Halted] = field(default_factory=dict)
    """Those in force."""
    resumed: set[str] = field(default_factory=set)
    unrun_flattens: set[str] = field(default_factory=set)
    """The halts whose flatten has not begun."""
    needs_order_recovery: bool = False
    """Whether the ledger was restored, and the paper account has not been reconciled with the broker since."""
    drills: Drills = field(default_factory=Drills)
    overrides: str = ""
    restricted: list[Restriction] = field(default_factory=list)
    settings: ev.SettingsChanged | None = None
    is_common: dict[str, bool] = field(default_factory=dict)
    """By listing id, as last recorded."""
    choice_log: list[ChoiceEntry] = field(default_factory=list)
    noticed: set[str] = field(default_factory=set)
    undelivered: dict[str, ev.Noticed] = field(default_factory=dict)
    refits: dict[str, dict[Month, ev.Refitted]] = field(default_factory=dict)
    """By stream, then by month in order."""
    accounts: dict[str, Account] = field(default_factory=dict)

    @property
    def frozen(self) -> ev.Frozen | None:
        return self.experiments[-1] if self.experiments else None

    @property
    def experiments_seen(self) -> int:
        """How many have seen the sealed period, with candidates and those that a restore took out."""
        promoted = sum(each.promoted_to is not None for each in self.retired.values())
        return len(self.experiments) + len(self.forgotten) + len(self.candidates) - promoted

    @property
    def tracked_candidates(self) -> list[str]:
        return [name for name in self.candidates if name not in self.retired]

    @property
    def method_version(self) -> int:
        """Of the current experiment, which there must be."""
        frozen = self.experiments[-1]
        upgraded = [each.to_version for each in self.upgrades if each.experiment == frozen.experiment]
        return int(max(upgraded, default=frozen.spec["method_version"]))

    @property
    def paper(self) -> Account | None:
        return self.accounts.get(ev.PAPER)

    @property
    def taken_over(self) -> bool:
        """Whether the paper account is the current experiment's record."""
        return self.paper is not None and self.paper.experiment == len(self.experiments)

    @property
    def replay(self) -> Account | None:
        return self.accounts.get(ev.replay_stream(len(self.experiments)))

    @property
    def account(self) -> Account | None:
        """The one that trades: on paper after the handover, and until then the current replay."""
        return self.paper or self.replay

    @property
    def last_month_taken(self) -> Month | None:
        """The last month that the paper account may not decide. Each is decided once, by the replay or on paper."""
        replay, paper = self.replay, self.paper
        months = [Month.of(replay.mark.day) if replay and replay.mark else None]
        if paper:
            months.append(paper.cycle.settled_month)
            if paper.cycle.decided and not self.taken_over:
                months.append(paper.cycle.decided.month)
        return max(filter(None, months), default=None)

    def apply(self, entry: Entry) -> None:
        at, stream, event = entry
        if stream == ev.HOME:
            self._log_choice(entry)
        if self.unrun_flattens and _is_flatten_activity(event):
            self.unrun_flattens -= self.halts.keys()
        if isinstance(event, ev.Reconciled | ev.Resumed):
            self.needs_order_recovery = False
        match event:
            case ev.Opened():
                self.accounts[stream] = Account.open(stream, event, at)
            case _ if stream in self.accounts:
                self.accounts[stream].apply(event, at)
            case ev.Refitted():
                self.refits.setdefault(stream, {})[event.month] = event
            case ev.HomeCreated():
                self.home_id = self.home_id or event.home_id
            case ev.SpecTried():
                self.specs_tried.add(event.spec_hash)
            case ev.Frozen():
                self.experiments.append(event)
            case ev.CandidateFrozen():
                self.candidates[event.name] = event
            case ev.Retired():
                self.retired[event.name] = event
            case ev.Upgraded():
                self.upgrades.append(event)
            case ev.Forgotten():
                self.forgotten.append(event)
            case ev.Halted() if event.halt_id not in self.resumed:
                self.halts[event.halt_id] = event
                if event.trip == "restored" and self.paper:
                    self.needs_order_recovery = True
                if event.flatten and self.account:
                    self.unrun_flattens.add(event.halt_id)
            case ev.Resumed():
                self.resumed.update(event.halt_ids)
                ended = [self.halts.pop(key) for key in event.halt_ids if key in self.halts]
                if self.account:
                    self.account.rebase([halt.trip for halt in ended])
            case ev.DrillBegan() | ev.DrillOrdered() | ev.DrillEnded():
                self.drills.apply(event, at)
            case ev.OverridesChanged():
                self.overrides = event.text
            case ev.RestrictionsChanged():
                self.restricted = event.rows
            case ev.SettingsChanged():
                self.settings = event
            case ev.KindsChanged():
                self.is_common |= event.is_common
            case ev.Noticed():
                self.noticed.add(event.key)
                self.undelivered[event.key] = event
            case ev.Delivered():
                self.undelivered.pop(event.key, None)

    def _log_choice(self, entry: Entry) -> None:
        at, _, event = entry
        is_already_resumed = isinstance(event, ev.Halted) and event.halt_id in self.resumed
        if isinstance(event, LOGGED_EVENTS) and not is_already_resumed:
            mark = self.replay.mark if self.replay else None
            self.choice_log.append(ChoiceEntry(at, event, mark.day if mark else None))


def _is_flatten_activity(event: ev.Event) -> bool:
    """A flatten's plan or orders. One that ran on a backup's copy leaves only its recovered orders."""
    if isinstance(event, ev.Intended):
        return any(order.plan.startswith("flatten-") for order in event.orders)
    return isinstance(event, ev.Planned) and event.purpose == "flatten"
