"""Finding the modules that a text imports, and telling a user's own from libraries, without running any."""

import ast
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path

NUMERICAL_LIBRARIES = frozenset(
    "catboost jax joblib lightgbm numba numpy optax pandas pyarrow scipy sklearn statsmodels torch xgboost".split()  # noqa: SIM905
)
DYNAMIC_IMPORTERS = frozenset({"import_module", "__import__"})


@lru_cache(maxsize=1024)
def list_imports(text: str, package: str = "") -> tuple[str, ...]:
    """List the dotted names that `text` may import, each after its parent packages.

    `package` resolves relative imports. Some names are attributes and no modules. In a text that imports
    dynamically, every string that could be a module's name counts. A text that does not parse fails when it is run.
    """
    names: list[str] = []
    with suppress(SyntaxError, ValueError):
        for name in _find_imported_names(ast.parse(text), has_dynamic_import(text)):
            with suppress(ImportError):
                names += list_with_parents(resolve_name(name, package))
    return tuple(dict.fromkeys(name for name in names if all(map(str.isidentifier, name.split(".")))))


def has_dynamic_import(text: str) -> bool:
    return any(name in text for name in DYNAMIC_IMPORTERS)


def list_with_parents(module_name: str) -> list[str]:
    """`a.b.c` gives `a`, `a.b` and `a.b.c`."""
    parts = module_name.split(".")
    return [".".join(parts[: index + 1]) for index in range(len(parts))]


def find_module_file(module_name: str, directory: Path | None = None) -> Path | None:
    """Return a module's source file in `directory`, or by default where it would be imported from.

    Unlike `importlib.util.find_spec`, it imports none of the parent packages.
    """
    top_name, *submodule_names = module_name.split(".")
    spec = PathFinder.find_spec(top_name, [str(directory)]) if directory else _find_top_level_spec(top_name)
    for name in submodule_names:
        spec = spec and PathFinder.find_spec(name, list(spec.submodule_search_locations or ()))
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def is_library(module_name: str, model_module_name: str) -> bool:
    """Whether a module is the standard library's, or was installed by a distribution other than the model's."""
    top_name, model_top_name = module_name.partition(".")[0], model_module_name.partition(".")[0]
    if top_name in sys.stdlib_module_names or top_name in NUMERICAL_LIBRARIES or top_name == "decile":
        return True
    if top_name == model_top_name or (path := find_module_file(module_name)) is None:
        return False
    # An editable install, or a directory on PYTHONPATH, has no metadata beside its modules.
    root = path.parents[module_name.count(".") + (path.name == "__init__.py")]
    if not any(root.glob("*.dist-info")):
        return False
    distributions = get_distributions_by_module()
    providers = set(distributions.get(top_name, ()))
    return bool(providers) and providers.isdisjoint(distributions.get(model_top_name, ()))


@cache
def get_distributions_by_module() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


def _find_top_level_spec(name: str) -> ModuleSpec | None:
    """An editable install may have a finder of its own."""
    return next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)


def _find_imported_names(tree: ast.AST, include_strings: bool) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = "." * node.level + (f"{node.module}." if node.module else "")
            yield from (prefix + alias.name for alias in node.names)
        elif include_strings and isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
