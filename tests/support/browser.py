"""Real Chromium, with every network request blocked and recorded.

Import the `browser` fixture into a test module, and mark its tests slow.
"""

import contextlib
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest


@dataclass
class Visit:
    page: Any
    """A Playwright page."""
    requests: list[str] = field(default_factory=list)
    """Everything that the page tried to load, apart from itself."""
    errors: list[str] = field(default_factory=list)
    """Script errors, dialogs, and console errors such as a breach of the content policy."""

    def overflows(self):
        """Whether the page scrolls sideways."""
        return self.page.evaluate("document.documentElement.scrollWidth > window.innerWidth")


class Browser:
    def __init__(self, chromium):
        self._chromium = chromium

    def open(self, path, *, width=1200, scheme="light"):
        address = Path(path).resolve().as_uri()
        viewport = {"width": width, "height": 900}
        visit = Visit(self._chromium.new_page(viewport=viewport, color_scheme=scheme))

        def route(attempt):
            if attempt.request.url == address:
                attempt.continue_()
            else:
                visit.requests.append(attempt.request.url)
                attempt.abort()

        def dialog(shown):
            visit.errors.append(f"dialog: {shown.message}")
            shown.dismiss()

        page = visit.page
        page.route("**/*", route)
        page.on("dialog", dialog)
        page.on("pageerror", lambda error: visit.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and visit.errors.append(line.text))
        page.goto(address)
        return visit


@contextlib.contextmanager
def launch():
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    assert executable, "These tests need Chromium on PATH."
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=flags)
        yield Browser(chromium)
        chromium.close()


@pytest.fixture(scope="module")
def browser():
    with launch() as opened:
        yield opened
