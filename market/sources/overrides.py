"""`overrides.toml`: the user's corrections, applied afresh at every sync and never written into its state."""

import tomllib
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec

from config.errors import BadInputError
from market.rulebook import CorporateAction
from market.rulebook.endings import MAX_DELISTING_RETURN
from market.securities import Kind
from market.sources.manifest import Filer, Listing

if TYPE_CHECKING:  # It brings in the HTTP client, which an idle tick does without.
    from market.sources.actions import CorporateActions

Cik = Annotated[int, msgspec.Meta(gt=0, lt=10**10)]
Positive = Annotated[float, msgspec.Meta(gt=0, lt=1e15)]


class SpinOff(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    symbol: str
    shares: Positive
    """For each share of the parent."""


class Override(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    kind: Kind | None = None
    ciks: list[Cik] = []
    """Oldest first."""
    sic: Annotated[int, msgspec.Meta(ge=100, le=9999)] | None = None
    shares: dict[date, Positive] = {}
    splits: dict[date, Positive] = {}
    dividends: dict[date, Annotated[float, msgspec.Meta(ge=0, lt=1e15)]] = {}
    spin_offs: dict[date, SpinOff] = {}
    delisting_return: Annotated[float, msgspec.Meta(ge=-1, le=MAX_DELISTING_RETURN)] | None = None
    """From the last close, once the listing has stopped trading. It replaces a merger's terms."""

    def records(self) -> list[CorporateAction]:
        """On its day, each replaces the source's splits, or else its payouts."""
        found = [CorporateAction(day, "split", ratio) for day, ratio in self.splits.items()]
        found += [CorporateAction(day, "dividend", cash) for day, cash in self.dividends.items()]
        found += [
            CorporateAction(day, "spin-off", each.shares, other_symbol=each.symbol)
            for day, each in self.spin_offs.items()
        ]
        return [record._replace(confirmed=True) for record in found]

    def applied_to(self, listing: Listing) -> Listing:
        return msgspec.structs.replace(listing, filers=tuple(map(Filer, self.ciks)) or listing.filers)


def read_overrides(path: Path) -> dict[str, Override]:
    """By symbol or id."""
    return parse_overrides(read_overrides_text(path), path)


def read_overrides_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig") if path.exists() else ""
    except UnicodeDecodeError as error:
        raise BadInputError(f"{path} is not valid TOML in UTF-8: {error}.") from None


def parse_overrides(text: str, path: Path = Path("overrides.toml")) -> dict[str, Override]:
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadInputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    overrides = {}
    for key, table in tables.items():
        try:
            overrides[key] = msgspec.convert(table, Override)
        except msgspec.ValidationError as error:
            raise BadInputError(
                f"In {path}, under [{key}]: {error}. A table takes {', '.join(Override.__struct_fields__)}; "
                'a symbol with a dot needs quotes, as in ["BRK.B"].'
            ) from None
    return overrides


def assign_overrides(
    overrides: Mapping[str, Override], listings: Sequence[Listing], actions: "CorporateActions"
) -> dict[str, Override]:
    """By id. A symbol means its latest holder, or else the listing that was renamed from it."""
    by_age = sorted(listings, key=lambda listing: (listing.live, listing.ended or date.min))
    ids = {listing.symbol: listing.id for listing in by_age} | {
        listing.id: listing.id for listing in listings
    }
    assigned = {}
    for key, override in overrides.items():
        id_ = ids.get(key) or ids.get(actions.followed(key, date.min) or "")
        if id_ is None:
            raise BadInputError(
                f"overrides.toml names {key!r}, which is no listing's symbol or id. Spell it as Alpaca does, "
                "such as BRK.B, or remove it."
            )
        assigned[id_] = override
    return assigned
