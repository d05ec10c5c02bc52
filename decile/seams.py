"""Tying the settings to what they name: registry entries, and the text of a user's model."""

from pathlib import Path

from config.secrets import WatchedSecrets
from config.settings import Settings
from execution.brokers import BROKERS, SIMULATED
from market.sources.registry import SOURCES
from signals.registry import BLEND, MODELS, is_users
from signals.user.source import read_source, read_unrecorded_source, target
from strategy.rules import RULES


def resolve(settings: Settings, home: Path) -> Settings:
    """Check each name and its options, and put a user's model's source in the spec. None of it is run."""
    name, source = settings.model.name, {}
    if is_users(name) and (found := target(name)):
        source = _redact(read_source(found[0], home), home)
    elif name != BLEND and not settings.model.score:
        MODELS.settings(name, settings)
    if settings.broker.kind != SIMULATED:
        BROKERS.settings(settings.broker.kind, settings)
    RULES.settings(settings.targets.weighting, settings)
    SOURCES.settings(settings.sync.source, settings)
    return settings if source == settings.model.source else settings.changed({"model.source": source})


def read_added_source(frozen_settings: Settings, home: Path) -> dict[str, str]:
    """Read the user's modules that a frozen model imports and that its recorded source lacks."""
    model = frozen_settings.model
    if not (is_users(model.name) and (found := target(model.name))):
        return {}
    source = _redact(read_source(found[0], home), home)
    if (
        not model.source.items() <= source.items()
    ):  # The files have changed, and what runs is the recorded text.
        source = _redact(read_unrecorded_source(found[0], model.source), home)
    return {name: text for name, text in source.items() if name not in model.source}


def _redact(source: dict[str, str], home: Path) -> dict[str, str]:
    secrets = WatchedSecrets(home)
    return {name: secrets.redact(text) for name, text in source.items()}
