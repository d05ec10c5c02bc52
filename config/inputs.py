"""What a person supplies, at the terminal or on the page."""

import getpass
import re
from datetime import date

from config.errors import BadInputError


def replace_invalid_characters(text: str) -> str:
    """`text` with U+FFFD for each surrogate, which is how Python passes on a byte that is not UTF-8."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def operator() -> str:
    """Who is at the keyboard, for the record."""
    try:
        return replace_invalid_characters(getpass.getuser())
    except (KeyError, OSError, ImportError):
        return "unknown"


def parse_day(text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise BadInputError(f"{text!r} is not a day. Write it as YYYY-MM-DD, such as 2024-07-01.") from None
