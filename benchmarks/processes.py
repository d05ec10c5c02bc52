"""Measured processes: ours, and each peer in an environment of its own."""

import compileall
import json
import subprocess
import sys
import sysconfig
import tomllib
import venv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
PEERS, ENVIRONMENTS = HERE / "peers", HERE / ".peers"
DECILE = (sys.executable, "-m", "decile")


class BenchmarkError(Exception):
    """A process failed, or the work came out wrong, so its time means nothing."""


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    cpu_seconds: float
    """On Windows, the wall time."""
    megabytes: float | None
    """At the peak. None on Windows."""
    code: int
    out: str
    err: str

    @property
    def json(self) -> Any:
        """The last line alone, if a peer printed others before it."""
        return json.loads(self.out if self.out.startswith("{") else self.out.splitlines()[-1])


def require(condition: object, problem: str) -> None:
    if not condition:
        raise BenchmarkError(problem)


def compile_as_installed() -> None:
    """pip gives users and peers bytecode. A checkout may have none, and would compile in every process."""
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))
    packages = [HERE.parent / name for name in project["tool"]["mypy"]["files"]]
    for folder in (sysconfig.get_path("purelib"), *packages):
        compileall.compile_dir(folder, quiet=2, workers=0)


def measure(*command: object, code: int = 0) -> Usage:
    words = [str(word) for word in command]
    printed = subprocess.check_output([sys.executable, "-I", HERE / "stopwatch.py", *words], cwd=HERE.parent)
    usage = Usage(*json.loads(printed))
    require(usage.code == code, f"`{' '.join(words)}` exited with {usage.code}: {usage.err[-2000:]}")
    return usage


def decile(home: Path, *words: object, code: int = 0) -> Usage:
    return measure(*DECILE, *words, "--home", home, code=code)


def peer(name: str, *arguments: object) -> Usage:
    """Runs `peers/NAME_peer.py` with the versions in `peers/NAME.txt`."""
    return measure(_environment(name), PEERS / f"{name}_peer.py", *arguments)


def _environment(name: str) -> Path:
    """Its interpreter. It is made on first use, and again when its pins change."""
    folder, pins = ENVIRONMENTS / name, PEERS / f"{name}.txt"
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    installed = folder / "installed.txt"
    if not installed.exists() or installed.read_bytes() != pins.read_bytes():
        print(f"Installing the peer {name} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=sys.platform != "win32", with_pip=True)
        measure(python, "-m", "pip", "install", "--requirement", pins)
        installed.write_bytes(pins.read_bytes())
    return python
