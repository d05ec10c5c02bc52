"""The page's actions. Each runs in the background, and once, however often its form is sent."""

import secrets
from threading import Event, Lock

from werkzeug.datastructures import MultiDict

from config.errors import BadInputError, DecileError
from config.inputs import operator, parse_day
from decile.home import Home
from decile.live.halting import is_trading_stopped
from decile.live.outcome import Line, Outcome
from decile.operations import control
from decile.web.background import start
from decile.web.replies import Completion, Progress, RaisedHalt, read_control_state
from execution.corrections import Terms

Form = MultiDict[str, str]
KEPT = 100
HALTING_ACTIONS = ("halt", "flatten")


class Action:
    """One action, which starts on its own thread when it is constructed."""

    def __init__(self, home: Home, key: str, name: str, form: Form) -> None:
        self.key, self.name, self.form = key, name, form
        self.raised: RaisedHalt | None = None
        self._earlier_flag_ids = _read_flag_ids(home)
        self.has_responded = Event()
        """Set at its first line or its end. By then a halt's flag is raised."""
        self._home, self._requested_at = home, home.clock.now()
        self._outcome = Outcome(self._on_line)
        self.job = start(self._run)
        self.job.add_done_callback(lambda _: self.has_responded.set())

    @property
    def error(self) -> Exception | None:
        return self.job.result().error if self.job.done() else None

    def get_progress(self) -> Progress:
        completion = self.job.result() if self.job.done() else None
        return Progress(self.name, self._requested_at, self.raised, list(self._outcome.lines), completion)

    def _on_line(self, _text: str) -> None:
        if self.name in HALTING_ACTIONS and not self.has_responded.is_set():
            flags = self._home.flags.read()
            if new_halts := [halt for halt in flags if halt.halt_id not in self._earlier_flag_ids]:
                self.raised = RaisedHalt(new_halts[0], frozenset(halt.halt_id for halt in flags))
        self.has_responded.set()

    def _run(self) -> Completion:
        error, error_lines = None, []
        try:
            _act(self._home, self.name, self.form, self._outcome)
        except Exception as raised:
            is_expected = isinstance(raised, DecileError | OSError)
            error = raised
            error_lines = [Line(str(raised) if is_expected else f"It failed unexpectedly: {raised!r}", "bad")]
        state = read_control_state(self._home)
        return Completion(self._home.clock.now(), [*self._outcome.lines, *error_lines], error, state)


class Actions:
    """The recent actions, by the one-time key of the form that asked for each."""

    def __init__(self, home: Home) -> None:
        self._home, self._lock = home, Lock()
        self._recent: dict[str, Action] = {}

    def find(self, key: str) -> Action | None:
        return self._recent.get(key)

    def finished(self) -> tuple[str, ...]:
        """The keys of those that are over. Each may have changed what the broker shows."""
        return tuple(key for key, action in list(self._recent.items()) if action.job.done())

    def submit(self, name: str, form: Form) -> Action:
        """Start an action, or return the one that this form started before. A halt's flag is up on return."""
        home, key = (
            Home(self._home.path, self._home.clock),
            f"{name}-{form.get('once') or secrets.token_hex(8)}",
        )
        with self._lock:
            # A used halt form must act again after a resume, and after a flatten, which it has to stop.
            previous = self._recent.get(key)
            if previous and (name != "halt" or _is_still_in_force(previous.raised, home)):
                return previous
            action = Action(home, key, name, form)
            self._recent = dict([*self._recent.items(), (key, action)][-KEPT:])
            if name in HALTING_ACTIONS:
                action.has_responded.wait()
        return action


def _is_still_in_force(halt: RaisedHalt | None, home: Home) -> bool:
    """Unchanged flags are not enough: an interrupted resume leaves the flags of the halts that it ended."""
    return halt is not None and halt.flag_ids == _read_flag_ids(home) and is_trading_stopped(home)


def _read_flag_ids(home: Home) -> frozenset[str]:
    return frozenset(halt.halt_id for halt in home.flags.read())


def _act(home: Home, name: str, form: Form, outcome: Outcome) -> None:
    by, reason = f"{operator()} (web)", form.get("reason", "")
    if name == "halt":
        return control.halt(home, by, reason, outcome)
    if form.get("confirm") != "yes":
        raise BadInputError(f"Tick the box to confirm that you mean to {name}. Nothing was done.")
    if name == "flatten":
        return control.flatten(home, by, reason, outcome)
    if name == "accept":
        split, dividend, price = (_number(form, field) for field in ("split", "dividend", "price"))
        terms = Terms(split, dividend, parse_day(form.get("on") or None), price)
        break_name = form.get("name", "")
        if not (fingerprint := form.get(f"fingerprint-{break_name}")):
            raise BadInputError("Choose one of the breaks that the page lists. Nothing was done.")
        return control.accept(home, break_name, by, reason, terms, outcome, expected_fingerprint=fingerprint)
    return control.resume(home, by, reason, outcome, shown_halt_ids=form.getlist("halt"))


def _number(form: Form, field: str) -> float | None:
    text = form.get(field, "").strip()
    try:
        return float(text) if text else None
    except ValueError:
        raise BadInputError(f"The {field} is {text!r}, which is no number. Nothing was done.") from None
