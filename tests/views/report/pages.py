"""A report as plain text."""

import html
import re

from tests.export.running import quietly


def sections(page):
    """The text of each, by its id, without the pictures."""
    page = re.sub(r"<(svg|script)\b.*?</\1>", "", page, flags=re.DOTALL)
    found = re.findall(r'<(section|header|footer) id="(\w+)">(.*?)</\1>', page, flags=re.DOTALL)
    return {
        name: " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())
        for _, name, body in found
    }


def report_of(model, folder, *data, **how):
    quietly(model.report, folder / "report.html", *data, **how)
    return sections((folder / "report.html").read_text(encoding="utf-8"))
