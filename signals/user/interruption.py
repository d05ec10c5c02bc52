"""Conditions under which a user's model must stop, so that it delays nothing more urgent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from config.errors import ModelInterruptedError

InterruptCondition = Callable[[], str | None]
"""Returns the reason to interrupt, or None."""

_CONDITIONS: ContextVar[tuple[InterruptCondition, ...]] = ContextVar("interrupt_conditions", default=())


@contextmanager
def interrupt_models_when(condition: InterruptCondition) -> Iterator[None]:
    """Poll `condition` before and while a user's model runs in this block. Nested conditions all apply."""
    token = _CONDITIONS.set((*_CONDITIONS.get(), condition))
    try:
        yield
    finally:
        _CONDITIONS.reset(token)


def raise_if_interrupted(model_name: str) -> None:
    for condition in _CONDITIONS.get():
        if reason := condition():
            raise ModelInterruptedError(
                f"The model {model_name} was interrupted, since {reason}. Its month waits for the next run."
            )
