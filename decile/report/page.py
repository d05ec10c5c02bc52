"""The document as one HTML page that asks for nothing else."""

import gzip
from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from importlib.resources import files

import jinja2
from markupsafe import Markup
from msgspec.structs import asdict

from config.codec import to_json
from decile.analytics.wording import CAUSES
from decile.report import charts, formats, research_charts
from decile.report.document import Report
from decile.research.diagnose import Diagnosis


def render_page(document: Report, links: Mapping[int, str], switch: object = None) -> str:
    """Render the page. With `switch`, a `decile.web.pages.Switch`, it is live and has the kill switch."""
    return (
        _environment()
        .get_template("page.html")
        .render(
            asdict(document),
            links=links,
            switch=switch,
            policy=security_policy(live=switch is not None),
            style=_asset("page.css"),
            script=_script(),
        )
    )


def render_diagnosis(found: Diagnosis) -> str:
    """Render a signal's tear sheet as a page of its own."""
    page = _environment().get_template("diagnosis.html")
    return page.render(found=found, policy=security_policy(live=False), style=_asset("page.css"))


def security_policy(*, live: bool) -> str:
    """Only our own style and script may run, and only a live page may ask its server for anything."""
    style, script = (
        b64encode(sha256(text.encode()).digest()).decode() for text in (_asset("page.css"), _script())
    )
    target = "'self'" if live else "'none'"
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; "
        f"base-uri 'none'; form-action {target}; connect-src {target}"
    )


def _packed(value: object) -> str:
    """The page's script unpacks it. As plain JSON, ten years of fills would be several megabytes."""
    return b64encode(gzip.compress(to_json(value), compresslevel=3, mtime=0)).decode()


def _script() -> Markup:
    return _asset("fills.js") + _asset("live.js")


@cache
def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= formats.FILTERS | {"packed": _packed}
    environment.globals |= {
        "charts": charts,
        "research_charts": research_charts,
        "formats": formats,
        "SOURCES": formats.SOURCES,
        "CAUSES": CAUSES,
    }
    return environment
