"""The command, and the page against its JSON."""

import re
from html.parser import HTMLParser

import numpy as np
import pytest

from decile.home import Home
from decile.report import formats, research_charts
from decile.research.explain import Shape
from tests.cli import decile, done
from tests.decile.report.homes import copy_of
from tests.documents import page_of
from tests.homes import make_home

FIGURE = re.compile(r"(?<![\w.])([+\N{MINUS SIGN}]?)\$?(\d[\d,]*(?:\.(\d+))?)(%?)")


class Tables(HTMLParser):
    """Each table with an id, as rows of the cells' text."""

    def __init__(self, html):
        super().__init__()
        self.tables, self._rows, self._in_cell = {}, [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if tag == "table":
            self._rows = self.tables[dict(attributes).get("id")] = []
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if self._in_cell:
            self._rows[-1][-1] += data


def assert_shows(text, *values):
    """Each figure in `text` is its value, to the places printed."""
    figures, values = FIGURE.findall(text), [value for value in values if value is not None]
    assert len(figures) == len(values), (text, values)
    for (sign, digits, places, percent), value in zip(figures, values, strict=True):
        shown = float(digits.replace(",", "")) * (-1 if sign == formats.MINUS else 1)
        assert shown == pytest.approx(value * (100 if percent else 1), abs=0.5001 * 10 ** -len(places)), text


def pair(found, first="value", second="se"):
    return (found[first], found[second]) if found else ()


@pytest.fixture(scope="module")
def printed(story, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "page.html"
    document = done("report", "--home", story.path, "--experiment", 1, "--json", "--to", path).json
    return document, path.read_text(encoding="utf-8")


@pytest.mark.parametrize("side", ["account", "shadow"])
def test_the_statistics_are_the_jsons(printed, side):
    rows = {row[0]: row[1:] for row in Tables(printed[1]).tables[f"statistics-{side}"]}
    for column, period in enumerate(printed[0]["record"]["periods"]):
        found = period[side]
        for label, values in {
            "Total return": [found["total_return"]],
            "Return, a year, compounded": [found["annual_return"], *pair(found["mean"])[1:]],
            "Volatility": pair(found["volatility"]),
            "Sharpe ratio": pair(found["sharpe"]),
            "Deflated Sharpe": pair(found["deflated"], "sharpe", "p_value"),
            "FF6 alpha, a month": pair(found["alpha"]),
            "Deepest drawdown": [found["max_drawdown"]],
        }.items():
            assert_shows(rows[label][column], *values)


def test_the_other_tables_are_the_jsons(printed):
    record, tables = printed[0]["record"], Tables(printed[1]).tables

    def check(name, items, values, skip=1):
        for row, item in zip(tables[name][1:], items, strict=True):
            assert_shows(
                re.sub(r"Sharpe|\d{4}(?:-\d\d)+|\w+\.\w+ was .*", "", " ".join(row[skip:])), *values(item)
            )

    def gate(month):
        judged = month["gate"] or {}
        before = [*map(judged.get, ("alpha", "se", "cost", "turnover")), month["forecast_spread"]]
        return [*before, month["return"], month["shadow_net"], month["saved"]]

    def correlations(model):
        found = [value for each in model["rank_correlation"].values() for value in pair(each)]
        return [*found, model["months_with_view"], model["months"]]

    def experiment(each):
        return [value for source in formats.SOURCES for value in pair(each[source], "total_return", "sharpe")]

    check(
        "calendar",
        record["calendar"],
        lambda year: [year["return"], *(m["return"] for m in year["months"] if m and m["invested"])],
    )
    check("gate-months", record["gate"]["months"][::-1], gate)
    check("rank-correlations", record["models"], correlations)
    check("experiment-list", record["experiments"][::-1], experiment, skip=2)
    for row, each in zip(tables["positions"][1:], record["book"]["positions"], strict=True):
        assert_shows(" ".join(row[1:4]), each["weight"], each["shares"], each["value"])
    assert_shows(
        " ".join(map(" ".join, tables["betas"])),
        *(v for b in record["book"]["factors"]["betas"].values() for v in pair(b)),
    )


def test_the_attribution_adds_up_as_printed(printed):
    rows = Tables(printed[1]).tables["parts"][1:]
    for column, period in enumerate(printed[0]["record"]["attribution"], 1):
        shown = [float(row[column].replace(formats.MINUS, "-").rstrip("%")) for row in rows]
        assert sum(shown[:-1]) == pytest.approx(shown[-1], abs=0.05)
        for label, value in [
            ("Halts", period["parts"]["halts"]),
            ("Unexplained", period["remainder"]),
            ("Account", period["account"]),
        ]:
            assert_shows(next(row[column] for row in rows if row[0].startswith(label)), value)


def test_the_equity_line_passes_through_the_documents_growth(printed):
    lines = re.findall(r'class="series (?:backtest|replayed|paper)" points="([^"]+)"', printed[1])[:3]
    heights = [float(point.split(",")[1]) for line in lines for point in line.split()[1:]]
    growth = np.log(printed[0]["record"]["curves"]["account"]["growth"])
    assert np.corrcoef(heights, growth)[0, 1] < -0.9999


def test_a_reason_stays_text(printed):
    assert "<img" not in printed[1]
    assert printed[1].count("</script>") == 1
    assert "&lt;img src=x onerror=" in printed[1]


def test_the_default_file_is_in_the_home_and_json_writes_none(tmp_path, tracked):
    home = copy_of(tracked, tmp_path / "home")
    assert done("report", "--home", home.path, "--json").json["synthetic"]
    assert not (home.path / "report.html").exists()
    out = done("report", "--home", home.path).out
    assert "SYNTHETIC" in out
    assert "Too early to tell" in out
    assert "Synthetic data." in (home.path / "report.html").read_text(encoding="utf-8")


def test_an_empty_home_has_a_page_and_gains_no_ledger(tmp_path):
    page = page_of(make_home(tmp_path, "nowhere"))
    assert "Nothing to report yet" in page
    assert not Home(tmp_path).ledger_file.exists()


def test_a_surface_is_drawn_with_size_upwards():
    block = Shape("cash:surface", "cash", "surface", 1.0, [[0.0, -0.01], [0.0, 0.02]])
    cells = re.findall(
        r'class="(\w+)" x="([\d.]+)" y="([\d.]+)"', research_charts.shape(block, [0, 100]).__html__()
    )
    assert {("up4", "500.0", "0.0"), ("down2", "500.0", "500.0")} < set(cells)


def test_the_saved_comparison_is_shown(tmp_path, tracked):
    home = copy_of(tracked, tmp_path / "home")
    models = done("compare", "--home", home.path, "--models", "ipca,ols", "--json").json["models"]
    rows = Tables(page_of(home)).tables["compared"][1:]
    for row, model in zip(rows, models.values(), strict=True):
        assert_shows(
            " ".join(row[1:]), *map(model.get, ("alpha", "se", "turnover", "cost", "net", "break_even"))
        )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--experiment", 7], "no experiment 7"),
        (["--backtest"], "no backtest"),
        (["--backtest", "--experiment", 1], "not both"),
        (["--to", "ledger.db"], ".html"),
        (["--to", "missing/page.html"], "folder that exists"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(tracked, words, cause):
    result = decile("report", "--home", tracked.path, *words)
    assert (result.code, cause in result.err) == (2, True)
    assert not (tracked.path / "report.html").exists()
