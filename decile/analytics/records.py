"""Choosing which account a reading command is about."""

from dataclasses import dataclass
from functools import cached_property

from config.months import Month
from config.spec import Spec
from decile.analytics import history
from decile.analytics.history import Segment
from decile.home import Home
from state import events as ev
from state.journal import Journal, Reading
from state.seal import frozen_spec, numbered_experiment


@dataclass(frozen=True)
class TrackRecord:
    """A frozen experiment, or else the home's latest backtest, which has no out-of-sample part."""

    journal: Journal
    frozen: ev.Frozen | None
    in_sample: list[Segment]
    out_of_sample: list[Segment]

    @property
    def experiment(self) -> int:
        return self.frozen.experiment if self.frozen else 0

    @property
    def segments(self) -> list[Segment]:
        return [*self.in_sample, *self.out_of_sample]

    @cached_property
    def tried(self) -> ev.Frozen | ev.SpecTried:
        """The event that holds its spec. A backtest's own ledger opens with one."""
        return self.frozen or next(e for e in self.journal.events(ev.HOME) if isinstance(e, ev.SpecTried))

    @cached_property
    def spec(self) -> Spec:
        return frozen_spec(self.tried)

    @cached_property
    def refits(self) -> dict[Month, ev.Refitted]:
        recorded = self.journal.state.refits.get(ev.shadow_stream(self.experiment), {})
        return dict(recorded)

    @property
    def synthetic(self) -> bool:
        return any(refit.synthetic for refit in self.refits.values())


def find_record(home: Home, experiment: int | None = None, *, backtest: bool = False) -> TrackRecord | None:
    """By default the current experiment; before any freeze, the latest backtest; None in an empty home."""
    journal = home.reading()
    if experiment is not None or (journal.state.frozen and not backtest):
        return experiment_record(
            journal, len(journal.state.experiments) if experiment is None else experiment
        )
    return backtest_record(home)


def experiment_record(journal: Journal, number: int) -> TrackRecord:
    frozen = numbered_experiment(journal.state, number)
    return TrackRecord(
        journal, frozen, history.in_sample(journal, number), history.out_of_sample(journal, number)
    )


def backtest_record(home: Home) -> TrackRecord | None:
    if not home.backtest_file.exists():
        return None
    own = Reading(home.backtest_file, home.clock)
    return TrackRecord(own, None, history.in_sample(own, 0), [])
