"""What an operator's action has to say, as it goes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Line(NamedTuple):
    text: str
    tone: Literal["good", "warn", "bad"]
    """Done; not done yet; or failed."""


@dataclass
class Outcome:
    """An action's lines. Each goes to `echo` at once, so that "Halted" never waits for a broker."""

    echo: Callable[[str], None] = lambda _: None
    lines: list[Line] = field(default_factory=list)

    def say(self, text: str, tone: Literal["good", "warn", "bad"] = "good") -> None:
        self.lines.append(Line(text, tone))
        self.echo(text)
