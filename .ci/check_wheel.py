"""Build the wheel, and run its smoke test in two clean environments under the given directory.

One has the versions in constraints.txt and no extra. The other has every lower bound, and the extra `deep`.
"""

import json
import subprocess
import sys
import tomllib
import venv
import zipfile
from collections.abc import Iterable
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

CHECKOUT = Path(__file__).resolve().parents[1]
PYPROJECT = CHECKOUT / "pyproject.toml"
PROJECT = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]


def run_uv(*arguments: str | Path) -> str:
    command = [sys.executable, "-m", "uv", "-q", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_lower_bounds(*extras: str) -> dict[str, Version]:
    """By package name, for the dependencies and those of `extras`. Exits if one has no lower bound."""
    lines = [
        *PROJECT["dependencies"],
        *(line for name in extras for line in PROJECT["optional-dependencies"][name]),
    ]
    bounds = {}
    for requirement in map(Requirement, lines):
        if versions := [clause.version for clause in requirement.specifier if clause.operator == ">="]:
            bounds[requirement.name] = Version(versions[0])
        elif requirement.name != PROJECT["name"]:
            sys.exit(f"{requirement.name} has no lower bound in pyproject.toml.")
    return bounds


def build_wheel(directory: Path) -> Path:
    run_uv("build", "--wheel", "--resolution", "lowest-direct", "--out-dir", directory, CHECKOUT)
    (wheel,) = directory.glob("decile-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        top_level_names = {name.partition("/")[0] for name in archive.namelist() if "dist-info" not in name}
    if top_level_names != {"decile"}:
        sys.exit(f"The wheel installs {sorted(top_level_names)}.")
    return wheel


def create_environment(directory: Path) -> str:
    """Returns its interpreter."""
    builder = venv.EnvBuilder()
    builder.create(directory / "venv")
    return builder.ensure_directories(directory / "venv").env_exec_cmd


def require_lower_bounds_installed(python: str) -> None:
    """A bound that the resolver had to exceed is untested, and may be false."""
    program = (
        "import json, importlib.metadata as m, sys; print(json.dumps([m.version(n) for n in sys.argv[1:]]))"
    )
    bounds = read_lower_bounds("deep")
    versions = json.loads(subprocess.check_output([python, "-c", program, *bounds]))
    for (name, bound), version in zip(bounds.items(), versions, strict=True):
        if Version(version) != bound:
            sys.exit(f"The lower bound of {name} is {bound}, but the lowest that installs is {version}.")


def run_smoke_test(python: str, directory: Path, dependencies: Iterable[str]) -> None:
    command = [python, CHECKOUT / ".ci" / "smoke_test.py", *dependencies]
    subprocess.run(command, cwd=directory, check=True)


def main(directory: Path) -> None:
    read_lower_bounds(*PROJECT["optional-dependencies"])
    wheel = build_wheel(directory)

    python = create_environment(directory / "pinned")
    run_uv("pip", "install", "--python", python, "-c", CHECKOUT / "constraints.txt", wheel)
    # The test suite covers these versions, so the Python API, the demo and the page are enough here.
    run_smoke_test(python, directory / "pinned", ["pandas", "typer", "flask"])

    # The wheel's own dependencies would count as indirect, so they are read from pyproject.toml.
    python = create_environment(directory / "lowest")
    options = ["--resolution", "lowest-direct", "--only-binary", ":all:", "--extra", "deep"]
    run_uv("pip", "install", "--python", python, *options, "-r", PYPROJECT)
    run_uv("pip", "install", "--python", python, "--no-deps", wheel)
    # A later Python has no wheels for some of the bounds.
    if PROJECT["requires-python"] == f">={sys.version_info.major}.{sys.version_info.minor}":
        require_lower_bounds_installed(python)
    run_smoke_test(python, directory / "lowest", read_lower_bounds("deep"))
    print(f"{wheel.name} passes its smoke test on the pinned versions and on the lowest.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
