"""What a person's halt or resume does to a flatten that is unfinished."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from config.errors import DecileError
from decile.home import Home
from execution.flatten_alerts import RESTART_HINT, STOPPED_TITLE
from market.calendar import get_effective_day, trading_days
from state import events as ev
from state.fold import State
from state.kill_switch import get_flatten_request


def is_past_stopping(halts: Sequence[ev.Halted], state: State, now: datetime) -> bool:
    """Whether a simulated account's flatten waits for a close that has passed by `now`, so that it stands."""
    request = _get_waiting_simulated_request(halts, state)
    if request is None:
        return False
    first_day = get_effective_day(datetime.fromisoformat(request.at))
    last_day = get_effective_day(now) - timedelta(days=1)
    return first_day <= last_day and bool(trading_days(first_day, last_day))


def queue_simulated_stop_alert(home: Home, halts: Sequence[ev.Halted], state: State) -> None:
    """A simulated account's waiting flatten has no plan, whose end would queue the alert."""
    if request := _get_waiting_simulated_request(halts, state):
        with suppress(DecileError, OSError):
            body = f"The simulated account's positions stay open. {RESTART_HINT}"
            home.journal().notice(f"flatten-{request.halt_id}", STOPPED_TITLE, body)


def _get_waiting_simulated_request(halts: Sequence[ev.Halted], state: State) -> ev.Halted | None:
    request = get_flatten_request(halts)
    return request if state.paper is None and request and request.halt_id in state.unrun_flattens else None
