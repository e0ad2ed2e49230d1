"""A page for a browser without JavaScript: all its text and tables, and each chart's latest figures."""

from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, tostring

from sparring.reporting import wording
from sparring.reporting.views.panels import Cell, Page, Panel

Table = tuple[Sequence[str], Iterable[Sequence[Cell]]]
"""A table has the names of its columns, and its rows."""


def plain(page: Page) -> str:
    """Return a run's page as HTML, in which all its text is escaped."""
    return tostring(_element("div", *_parts(page), style="plain"), encoding="unicode", method="html")


def _parts(page: Page) -> Iterator[Element]:
    yield _element("h1", page["title"])
    yield _element("p", " · ".join([*page["subtitle"], page["state"], page["progress"]["text"]]))
    yield _element("p", "Without JavaScript, a chart is shown as its latest figures.", style="subtitle")
    for each in page["notices"]:
        yield _notice(each["title"], *each["text"].splitlines(), each["command"])
    for each in page["diagnoses"]:
        yield _notice(each["summary"], each["evidence"], f"What to try: {each['advice']}")
    tiles = [(tile.label, f"{tile.figure} {tile.unit}", tile.note) for tile in page["tiles"]]
    yield _element("figure", _table(((), tiles)))
    for section in page["sections"]:
        yield _element("h2", section["title"])
        yield _element("section", *map(_card, section["panels"]))


def _notice(title: str, *paragraphs: str) -> Element:
    return _element(
        "aside", _element("h3", title), *(_element("p", each) for each in paragraphs), style="notice"
    )


def _card(panel: Panel) -> Element:
    caption = _element("figcaption", _element("h3", panel["title"]), _element("p", panel["note"]))
    return _element("figure", caption, _table(_figures(panel)), style=panel["kind"])


def _figures(panel: Panel) -> Table:
    match panel["kind"]:
        case "lines":
            ends = ((each["name"], each["x"][-1], each["y"][-1]) for each in panel["series"])
            return ("", "At step", "Value"), ((name, wording.amount(x), _number(y)) for name, x, y in ends)
        case "stack":
            return (), ((band["name"], f"{band['y'][-1]:.1%}") for band in panel["bands"] if band["y"][-1])
        case "heatmap":
            rows = zip(panel["rows"], panel["values"], strict=True)
            return ("", *panel["columns"]), ((name, *map(_number, values)) for name, values in rows)
        case "facts":
            return (), panel["entries"]
    return panel["columns"], panel["rows"]


def _table(table: Table) -> Element:
    columns, rows = table
    head = _element("tr", *(_element("th", name) for name in columns))
    texts = ((cell if isinstance(cell, str) else cell["text"] for cell in row) for row in rows)
    body = (_element("tr", *(_element("td", text) for text in row)) for row in texts)
    return _element("div", _element("table", head, *body), style="scroll")


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}"


def _element(tag: str, *content: str | Element, style: str = "") -> Element:
    element = Element(tag, {"class": style} if style else {})
    element.text = "".join(each for each in content if isinstance(each, str))
    element.extend(each for each in content if isinstance(each, Element))
    return element
