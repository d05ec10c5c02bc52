"""When orders may go out, by the broker's calendar."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from config.clock import new_york_day
from config.months import Month
from execution.venue import Session, Venue

LAST_REBALANCE_DAY = 5
"""A month's rebalance can be taken up until this trading day of the month."""

WINDOW_OPENS = timedelta(minutes=60)
WINDOW_SHUTS = timedelta(minutes=10)
FLATTEN_UNTIL = timedelta(minutes=2)
"""All before the close. An order sent after it would be queued for the next day."""

CLOSES_READY = timedelta(minutes=20)
"""Consolidated prices are free once they are 15 minutes old."""


@dataclass(frozen=True)
class TradingDay:
    day: date
    number: int
    """1 for the month's first."""

    @property
    def month(self) -> Month:
        return Month.of(self.day)


@dataclass(frozen=True)
class Calendar:
    """Whole months of sessions."""

    sessions: list[Session]

    @classmethod
    def fetch(cls, venue: Venue, since: date, today: date) -> "Calendar":
        return cls(venue.sessions((Month.of(since) - 1).first_day, (Month.of(today) + 1).last_day))

    def on(self, day: date) -> Session | None:
        return next((session for session in self.sessions if session.day == day), None)

    def trading_day(self, day: date) -> TradingDay:
        return TradingDay(day, sum(day.replace(day=1) <= session.day <= day for session in self.sessions))

    def before(self, day: date) -> list[Session]:
        return [session for session in self.sessions if session.day < day]

    def closed(self, since: date, now: datetime) -> list[Session]:
        """The sessions from `since` whose closing prices can be had."""
        return [each for each in self.sessions if each.day >= since and each.close + CLOSES_READY <= now]

    def open_at(self, now: datetime, margin: timedelta) -> Session | None:
        """Today's session, from its open until `margin` before its close."""
        session = self.on(new_york_day(now))
        return session if session and session.open <= now < session.close - margin else None

    def window(self, now: datetime) -> Session | None:
        """Today's session, while its trading window is open."""
        session = self.on(new_york_day(now))
        return (
            session
            if session and session.close - WINDOW_OPENS <= now < session.close - WINDOW_SHUTS
            else None
        )

    def rebalance_sessions(self, month: Month) -> list[Session]:
        return [session for session in self.sessions if Month.of(session.day) == month][:LAST_REBALANCE_DAY]

    def next_rebalance(self, now: datetime, after_month: Month | None) -> Session:
        """The next session in whose window a month later than `after_month` can be rebalanced."""
        month = Month.of(new_york_day(now))
        current = self.rebalance_sessions(month) if after_month is None or month > after_month else []
        return next(s for s in current + self.rebalance_sessions(month + 1) if now < s.close - WINDOW_SHUTS)
