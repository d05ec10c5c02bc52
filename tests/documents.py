"""Typed documents as a script sees them: through JSON."""

import json

from config.codec import to_json
from decile.report.document import report_document
from decile.report.page import render_page


def plain(document):
    return json.loads(to_json(document))


def report_json(home, *arguments, **options):
    return plain(report_document(home, *arguments, **options))


def page_of(home, *arguments, **options):
    return render_page(report_document(home, *arguments, **options), {})
