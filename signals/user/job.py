"""What a worker needs in order to build a user's model."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class ModelJob:
    location: str
    """A file name or a module name."""
    function_name: str
    source: Mapping[str, str]
    """The recorded text, as in `ModelSettings.source`."""
    options: Mapping[str, object]
    protected_paths: tuple[str, ...]
    """The files and directories that the model may not read."""
