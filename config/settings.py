"""All settings together, and how they are validated and overridden."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from config.data import MarketSettings
from config.errors import BadInputError
from config.operations import BackupSettings, BrokerSettings, HaltSettings, LimitSettings
from config.section import Section
from config.spec import Spec
from config.sync import SyncSettings

Table = TypeVar("Table", bound=Section)


class Settings(Spec):
    """The spec, and the settings that can change without touching the experiment."""

    market: MarketSettings = Field(default_factory=MarketSettings)
    sync: SyncSettings = Field(default_factory=SyncSettings)
    broker: BrokerSettings = Field(default_factory=BrokerSettings)
    limits: LimitSettings = Field(default_factory=LimitSettings)
    halts: HaltSettings = Field(default_factory=HaltSettings)
    backup: BackupSettings = Field(default_factory=BackupSettings)

    def changed(self, changes: Mapping[str, Any], origin: str = "the settings") -> "Settings":
        """A validated copy with dotted keys replaced, such as `{"gate.enabled": False}`."""
        tables = self.model_dump()
        for key, value in changes.items():
            table, _, name = key.partition(".")
            if not name or table not in tables:
                raise BadInputError(f"In {origin}: {_unknown(key)}")
            name, _, entry = name.partition(".")
            current = tables[table].get(name)
            if entry and isinstance(current, dict):
                current[entry] = value
            elif entry:
                raise BadInputError(f"In {origin}: {_unknown(key)}")
            elif isinstance(current, tuple) and isinstance(value, str):
                tables[table][name] = [part.strip() for part in value.strip("[]").split(",")]
            else:
                tables[table][name] = value
        return validate(tables, origin)


def validate(tables: Mapping[str, Any], origin: str) -> Settings:
    try:
        return Settings.model_validate(tables)
    except ValidationError as error:
        problems = " ".join(_explain(problem) for problem in error.errors())
        raise BadInputError(f"In {origin}: {problems}") from None


def validate_table(kind: type[Table], values: Mapping[str, Any], name: str) -> Table:
    """Validate the settings of one registry entry, which `decile.toml` holds under `name`."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = (f"{name}.{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
        raise BadInputError(" ".join(problems)) from None


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts as dotted keys. A value is TOML where it parses as such, and otherwise text."""
    changes: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise BadInputError(f"{assignment!r} has no value. Write KEY=VALUE, such as gate.enabled=false.")
        try:
            changes[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            changes[key] = text
    return changes


def _explain(problem: ErrorDetails) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return _unknown(key)
    message = problem["msg"].removeprefix("Value error, ")
    found = "" if isinstance(problem["input"], dict | list | tuple) else f" is {problem['input']!r}"
    return f"{key}{found}: {message[0].lower()}{message[1:]}."


def _unknown(key: str) -> str:
    tables = Settings().model_dump()
    known = [f"{table}.{name}" for table, names in tables.items() for name in names]
    same_name = [candidate for candidate in known if candidate.endswith("." + key.rpartition(".")[2])]
    close = difflib.get_close_matches(key, known + list(tables), n=1, cutoff=0.75) or same_name
    hint = (
        f"Did you mean {close[0]}?" if close and close[0] != key else "`decile init` writes every known key."
    )
    return f"unknown setting {key}. {hint}"
