"""Calendar months, the unit in which the strategy counts time."""

import re
from datetime import date, timedelta
from functools import total_ordering
from typing import Final

from config.errors import BadInputError


@total_ordering
class Month:
    """A calendar month. Add or subtract whole months; `str` gives YYYY-MM.

    It is no dataclass, which msgspec would store by its fields: `config.codec` stores it as text.
    """

    __slots__ = ("index",)

    def __init__(self, index: int) -> None:
        self.index: Final = index

    @classmethod
    def of(cls, day: date) -> "Month":
        return cls(day.year * 12 + day.month - 1)

    @classmethod
    def parse(cls, text: str) -> "Month":
        match = re.fullmatch(r"([12]\d{3})-(0?[1-9]|1[0-2])", text.strip())
        if not match:
            raise BadInputError(f"{text!r} is not a month. Write it as YYYY-MM, such as 2024-06.")
        return cls(int(match[1]) * 12 + int(match[2]) - 1)

    @property
    def year(self) -> int:
        return self.index // 12

    @property
    def number(self) -> int:
        """1 for January."""
        return self.index % 12 + 1

    @property
    def first_day(self) -> date:
        return date(self.year, self.number, 1)

    @property
    def last_day(self) -> date:
        return (self + 1).first_day - timedelta(days=1)

    def since(self, earlier: "Month") -> int:
        return self.index - earlier.index

    def through(self, last: "Month") -> list["Month"]:
        """This month to `last`, both included."""
        return [Month(index) for index in range(self.index, last.index + 1)]

    def __add__(self, months: int) -> "Month":
        return Month(self.index + months)

    def __sub__(self, months: int) -> "Month":
        return Month(self.index - months)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Month) and self.index == other.index

    def __lt__(self, other: "Month") -> bool:
        return self.index < other.index

    def __hash__(self) -> int:
        return self.index

    def __repr__(self) -> str:
        """Part of the data fingerprints in stored ledgers."""
        return f"Month(index={self.index!r})"

    def __str__(self) -> str:
        return f"{self.year:04d}-{self.number:02d}"
