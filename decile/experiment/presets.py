"""Applying a preset, which may depend on the market folder."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from config.presets import PRESETS, preset
from config.spec import CHARACTERISTICS, Spec, default_values

if TYPE_CHECKING:
    from market.view import Market

MarketLoader = Callable[[], "Market"]


def preset_changes(name: str, load: MarketLoader | None, current: Spec | None = None) -> Mapping[str, Any]:
    """The changes that apply the preset `name` in place of the one that `current` was made from.

    `load` gives the market; without it, that is one that `sync` will make.
    """
    load = cache(load) if load else None
    changes = _get_wide_preset(load) if name == "wide" else preset(name)
    reverted_keys = _find_preset_keys(current, load) if current else []
    return {key: default_values()[key] for key in reverted_keys} | changes


def _find_preset_keys(spec: Spec, load: MarketLoader | None) -> list[str]:
    """The keys whose value in `spec` comes from a preset.

    `decile.toml` does not name its preset, so one counts as applied if at least half of its values are
    present. A value that only coincides with a preset's, such as `gate.enabled = false`, is the user's own.
    """
    presets, values = list(PRESETS.values()), spec.values()
    if len(spec.signals.characteristics) > len(CHARACTERISTICS):
        presets += [_get_wide_preset(None), _get_wide_preset(load)]
    keys: list[str] = []
    for changes in presets:
        matching_keys = [key for key, value in changes.items() if values[key] == value]
        if 2 * len(matching_keys) >= len(changes):
            keys += matching_keys
    return keys


def _get_wide_preset(load: MarketLoader | None) -> dict[str, Any]:
    from signals.characteristics import BUILT_IN, can_measure

    market = load() if load else None
    names = dict.fromkeys([*CHARACTERISTICS, *BUILT_IN])
    return {
        "signals.characteristics": [name for name in names if market is None or can_measure(market, name)]
    }
