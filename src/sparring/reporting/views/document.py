"""The one HTML document, with its styles and script inside. The report and the dashboard both are it."""

import base64
import hashlib
import json
from importlib import resources
from string import Template

from sparring.reporting.views.panels import Page
from sparring.reporting.views.plain import plain

SIGNATURE = '<meta name="generator" content="Sparring">'
_SCRIPTS = ("elements.js", "charts.js", "heatmap.js", "page.js")


def document(page: Page | None) -> str:
    """Return HTML that shows this page and asks for nothing or, without one, asks the dashboard for pages."""
    style = _asset("style.css")
    script = "\n".join(map(_asset, (*_SCRIPTS, "live.js" if page is None else "report.js")))
    requests = "'self'" if page is None else "'none'"
    policy = (
        f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; img-src data:; "
        f"connect-src {requests}; base-uri 'none'"
    )
    data = to_json(page).replace("<", "\\u003c")  # So that no name can end the element that holds it.
    template = Template(_asset("page.html"))
    text = "The dashboard needs JavaScript. A run's report.html does not." if page is None else plain(page)
    parts = {"signature": SIGNATURE, "policy": policy, "style": style, "script": script, "data": data}
    return template.substitute(parts, plain=text)


def to_json(page: Page | None) -> str:
    return json.dumps(page, separators=(",", ":"), allow_nan=False)


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _source(text: str) -> str:
    """Name an inline script or style as a content security policy does, which forbids any other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
