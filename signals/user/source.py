"""Finding the text of a user's model, without running any of it."""

import hashlib
import importlib
import re
import tokenize
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from config.errors import BadInputError
from config.secrets import REDACTED
from signals.user.imports import (
    find_module_file,
    get_distributions_by_module,
    has_dynamic_import,
    is_library,
    list_imports,
    list_with_parents,
)

ENTRY_POINTS = "decile.models"
INSTALLED = "installed:"
"""Starts the name of a module that is imported from where it is, and not from a copy."""
MAX_BYTES = 1_000_000
OUR_LIBRARIES = ("decile", "numpy", "scipy", "scikit-learn", "clarabel")


def target(name: str) -> tuple[str, str] | None:
    """The file or module and the function that a model's name stands for. None if it is no user's."""
    place, _, function = name.rpartition(":")
    if place and function.isidentifier():
        return place, function
    return next(
        ((each.module, each.attr) for each in metadata.entry_points(group=ENTRY_POINTS, name=name)), None
    )


def read_source(location: str, home: Path) -> dict[str, str]:
    """Read a model's file or module, and all the user's modules that it imports. Empty if it is missing.

    The key is a path relative to the model's file, or `INSTALLED` and a module name.
    """
    importlib.invalidate_caches()
    path = home / Path(location).expanduser() if location.endswith(".py") else home / f"{location}.py"
    if path.is_file():
        source = {path.name: read_text(path)}
        return _add_modules(source, _list_dependencies(source[path.name], path), path.parent, "")
    if location.endswith(".py"):
        return {}
    search_directory = home if find_module_file(location, home) else None
    if (module_path := find_module_file(location, search_directory)) is None:
        return {}
    source = {INSTALLED + location: read_text(module_path)}
    dependencies = _list_dependencies(source[INSTALLED + location], module_path, location)
    return _add_modules(source, [*list_with_parents(location), *dependencies], search_directory, location)


def list_changed_modules(source: Mapping[str, str]) -> list[str]:
    """List the installed modules in `source` that now have another text, or are missing."""
    changed_names = []
    for key, text in source.items():
        if key.startswith(INSTALLED):
            path = find_module_file(name := key.removeprefix(INSTALLED))
            if path is None or not _matches_recorded_text(_read_dependency(path), text):
                changed_names.append(name)
    return changed_names


def read_unrecorded_source(location: str, source: Mapping[str, str]) -> dict[str, str]:
    """Read the user's installed modules that a model imports and that its recorded `source` lacks."""
    names = list_with_parents(location) if INSTALLED + location in source else []
    for key, text in source.items():
        if not key.startswith(INSTALLED):
            names += list_imports(text)
        elif path := find_module_file(name := key.removeprefix(INSTALLED)):
            names += _list_dependencies(text, path, name)
    copied_names = {Path(key).parts[0].removesuffix(".py") for key in source}
    names = [name for name in names if name.partition(".")[0] not in copied_names]
    complete_source = _add_modules(dict(source), names, None, location)
    return {key: text for key, text in complete_source.items() if key not in source}


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInputError(
                f"{path} has over {MAX_BYTES:,} bytes, and is kept in the ledger. Keep data out of it."
            )
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise BadInputError(f"{path} can't be read as Python source: {error}") from None


def libraries(source: Mapping[str, str]) -> dict[str, str]:
    """The versions of our numerical libraries, and of those that `source` imports."""
    imported = {name for text in source.values() for name in list_imports(text)}
    providers = get_distributions_by_module() if imported else {}
    found = {}
    for name in [
        *OUR_LIBRARIES,
        *(each for module in sorted(imported) for each in providers.get(module, ())),
    ]:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def _add_modules(
    source: dict[str, str], module_names: Iterable[str], directory: Path | None, model_module_name: str
) -> dict[str, str]:
    """Add to `source` the user's modules among `module_names`, and those that they import.

    A module in `directory` takes precedence. It is run from a copy, unless the model itself is installed, as
    `model_module_name`.
    """
    pending_names, visited_names = list(module_names), set()
    while pending_names:
        if (name := pending_names.pop()) in visited_names:
            continue
        visited_names.add(name)
        if directory and name.partition(".")[0] != "decile" and (path := find_module_file(name, directory)):
            key = INSTALLED + name if model_module_name else path.relative_to(directory).as_posix()
        elif not is_library(name, model_module_name) and (path := find_module_file(name)):
            key = INSTALLED + name
        else:
            continue
        if key not in source:
            source[key] = _read_dependency(path) if key.startswith(INSTALLED) else read_text(path)
            pending_names += _list_dependencies(source[key], path, name)
    return source


def _list_dependencies(text: str, path: Path, module_name: str = "") -> Iterator[str]:
    """List the modules that `text` may import. A dynamic import may name any module in the same package."""
    package = module_name if path.name == "__init__.py" else module_name.rpartition(".")[0]
    yield from list_imports(text, package)
    if package and has_dynamic_import(text):
        for sibling in sorted(path.parent.rglob("*.py")):
            parts = sibling.relative_to(path.parent).with_suffix("").parts
            yield ".".join([package, *parts]).removesuffix(".__init__")


def _read_dependency(path: Path) -> str:
    """An installed module runs from where it is, so a hash can stand in for a text that can't be recorded."""
    with suppress(OSError):
        if path.stat().st_size > MAX_BYTES:
            return f"# SHA-256: {hashlib.sha256(path.read_bytes()).hexdigest()}\n"
    return read_text(path)


def _matches_recorded_text(text: str, recorded_text: str) -> bool:
    """A key or an alert address in a text is recorded as `REDACTED`."""
    if REDACTED not in recorded_text:
        return text == recorded_text
    return re.fullmatch(r"\S+".join(map(re.escape, recorded_text.split(REDACTED))), text) is not None
