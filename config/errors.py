"""The errors that users see. Each message names the cause and the fix."""


class DecileError(Exception):
    """The work could not be done."""

    exit_code = 1


class BadInputError(DecileError):
    """A setting, argument or data file is wrong. Nothing was written."""

    exit_code = 2


class RefusedError(DecileError):
    """A guard said no: sealed, spec changed, halted, locked, or not a paper account."""

    exit_code = 3


class LedgerError(DecileError):
    """The ledger fails verification."""


class ServiceError(DecileError):
    """An outside service gave no usable answer. Trying again later may work."""


class ModelError(DecileError):
    """A user's model gave no usable forecast for one month."""


class ModelInterruptedError(DecileError):
    """A user's model was stopped for something more urgent. Its month is not recorded as failed."""
