"""Headless Chromium, kept off the network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield browser
        browser.close()


def opened(browser, path, **options):
    """The page once it is wholly drawn, and a list of its errors and of whatever else it asks for."""
    page, troubles = browser.new_page(**{"viewport": {"width": 1200, "height": 900}} | options), []
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.url.startswith(("blob:", path.as_uri())) or troubles.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_selector("body.drawn", timeout=120_000)
    return page, troubles
