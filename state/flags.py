"""The kill switch's flags: a file for each halt, outside the ledger, so that a halt needs nothing else."""

import contextlib
import re
import secrets
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from state.events import Halted

FLAG_NAME = re.compile(r"\w+-\w+-([0-9]{1,9})\.halt")
"""Timestamp, random suffix and sequence number. Timestamps cannot order flags: they tie, and clocks step back."""


@dataclass(frozen=True)
class HaltFlags:
    folder: Path

    def raised(self) -> bool:
        """Whether any flag exists, even one that a resume has ended. See `halts_in_force`."""
        return next(self.folder.glob("*.halt"), None) is not None

    def set(self, at: datetime, by: str, trip: str, reason: str, *, flatten: bool = False) -> Halted:
        sequence_number = 1 + max(map(_parse_sequence_number, self.folder.glob("*.halt")), default=0)
        halt_id = f"{at:%Y%m%dT%H%M%S}-{secrets.token_hex(3)}-{sequence_number}"
        halt = Halted(halt_id, at.isoformat(), by, trip, reason, flatten)
        self.folder.mkdir(exist_ok=True)
        draft = self.folder / f"{halt.halt_id}.draft"
        draft.touch()
        # On a full disk the flag stays empty, and still counts.
        with contextlib.suppress(OSError):
            draft.write_bytes(msgspec.json.encode(halt))
        draft.replace(draft.with_suffix(".halt"))
        return halt

    def read(self) -> list[Halted]:
        """In the order in which they were set."""
        paths = sorted(self.folder.glob("*.halt"), key=lambda path: (_parse_sequence_number(path), path))
        return [self._read(path) for path in paths]

    def clear(self, halt_ids: list[str]) -> None:
        """Only these, so that a halt that arrives during a resume stays in force."""
        for halt_id in halt_ids:
            (self.folder / f"{halt_id}.halt").unlink(missing_ok=True)

    def _read(self, path: Path) -> Halted:
        try:
            return msgspec.structs.replace(
                msgspec.json.decode(path.read_bytes(), type=Halted), halt_id=path.stem
            )
        except (OSError, msgspec.DecodeError):
            return Halted(path.stem, "", "unknown", "manual", f"The flag {path.name} gives no reason.")


def _parse_sequence_number(path: Path) -> int:
    match = FLAG_NAME.fullmatch(path.name)
    return int(match[1]) if match else 0
