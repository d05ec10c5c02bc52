"""The wheel's build hook. It installs one name, `decile`, with the other packages under `decile._core`.

A `config.py` or `strategy.py` in a user's folder would otherwise shadow ours. An editable install is left as it is.
"""

import re
import shutil
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CORE = ("config", "execution", "market", "signals", "state", "strategy")
IMPORT = re.compile(rf"^(\s*from )({'|'.join(CORE)})(?=[. ][\w. ]*import )", re.MULTILINE)


class Vendoring(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version == "editable":
            return
        self._scratch = tempfile.TemporaryDirectory()
        root, top = Path(self.root), Path(self._scratch.name) / "decile"
        for name, place in {"decile": top, **{name: top / "_core" / name for name in CORE}}.items():
            shutil.copytree(root / name, place, ignore=shutil.ignore_patterns("__pycache__"))
        (top / "_core" / "__init__.py").touch()
        for path in top.rglob("*.py"):
            path.write_text(
                IMPORT.sub(r"\1decile._core.\2", path.read_text(encoding="utf-8")), encoding="utf-8"
            )
        build_data["force_include"][str(top)] = "decile"
