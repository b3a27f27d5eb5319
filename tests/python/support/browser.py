"""Chromium, and the ways in which the tests use the review page."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from support import TIMEOUT

QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
WIDE = {"width": 1280, "height": 800}

expect.set_options(timeout=TIMEOUT * 1000)


@contextmanager
def chromium():
    """Leave it before any async test runs, since its event loop would be in the way."""
    program = shutil.which("chromium")
    if not program:
        pytest.fail("install Chromium, and put it on the PATH as `chromium`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=QUIET_BROWSER, timeout=TIMEOUT * 1000
        )


@contextmanager
def watched_page(browser, addresses, expected_errors=()):
    """Fails on any other console error, on an alert, or on a request outside `addresses`."""
    context = browser.new_context(viewport=WIDE, permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(TIMEOUT * 1000)
    faults = []

    def check_message(message):
        if message.type == "error" and not any(text in message.text for text in expected_errors):
            faults.append(f"{message.text} {message.location['url']}")

    def check_request(request):
        if not request.url.startswith((*addresses, "data:")):
            faults.append(request.url)

    context.on("console", check_message)
    context.on("request", check_request)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", lambda alert: (faults.append(alert.message), alert.dismiss()))
    try:
        yield context.new_page()
    finally:
        context.close()
    assert faults == []


def click(scope, name, role="button"):
    scope.get_by_role(role, name=name, exact=True).click()


def confirm(page, name):
    click(page.get_by_role("dialog"), name)
    expect(page.locator("dialog")).to_have_count(0)


def steps(page):
    return page.get_by_role("navigation", name="Steps").locator(".step")


def title(page):
    return page.locator("h2.title")


def card(scope, path):
    return scope.locator(f'.card[data-path="{path}"]')
