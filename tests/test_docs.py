import re
import shlex
from pathlib import Path

import pytest

from config.settings import Settings
from decile.cli import COMMANDS
from tests.cli import done

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(path), flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_every_setting_and_command_is_in_the_manual():
    manual = "\n".join(map(text, PAGES))
    keys = [(table, key) for table, values in Settings().model_dump().items() for key in values]
    assert [key for table, key in keys if not re.search(rf"({table}\.|`|^ *){key}\b", manual, re.M)] == []
    listed = text(ROOT / "docs" / "getting-started.md")
    assert [name for group in COMMANDS.values() for name in group if f"`{name}" not in listed] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = [line for line in text(ROOT / "README.md").splitlines() if "pytest" in line]
    assert command in text(ROOT / ".ci" / "run").splitlines()


def test_the_page_on_own_models_goes_from_an_estimator_to_a_candidate_on_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, file, code in re.findall(
        r'```(\w+)(?: title="(.*?)")?\n(.*?)```', text(ROOT / "docs" / "own-models.md"), re.DOTALL
    ):
        if file:
            Path(file).parent.mkdir(exist_ok=True)
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                done(*shlex.split(line)[1:])
    assert "bayes" in text(tmp_path / "my-home" / "report.html")
    assert len(names["bayes"].fills) > 0
