"""Headless Chromium, with pages that fail a test on any console error or outside request."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

LAPTOP, PHONE = {"width": 1440, "height": 900}, {"width": 375, "height": 740}
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    found = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert found, "These tests need Chromium on PATH, as from `apt-get install chromium`."
    expect.set_options(timeout=60_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=found, args=_FLAGS) as browser,
    ):
        yield browser


@contextmanager
def visiting(browser, address, viewport=LAPTOP, **options):
    """The address may hold a token, and no request's may."""
    problems, own = [], address.partition("#")[0]

    def note_if_foreign(request):
        if not request.url.startswith(own) or "token" in request.url.removeprefix(own).partition("#")[0]:
            problems.append(request.url)

    with browser.new_page(viewport=viewport, **options) as page:
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", note_if_foreign)
        page.goto(address)
        expect(page.locator("h1")).to_be_visible()
        yield page
    assert not problems, problems[:5]


def card(page, title):
    return page.locator("figure").filter(has=page.get_by_role("heading", name=title, exact=True))


def fits(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
