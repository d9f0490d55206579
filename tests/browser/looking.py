"""Devices, and what tests ask of any page."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

DESKTOP = {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light"}
PHONE = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark", "is_mobile": True, "has_touch": True}
MARKUP = '<img src=x onerror="document.title=1"><i>slanted</i>'

on_both_devices = pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop, light", "phone, dark"])


def assert_usable(page):
    """It needs no scrolling sideways, and axe finds nothing in it to stop someone with a disability."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def press(page, label):
    page.get_by_role("button", name=label).click()


def sign_in(page, key):
    page.fill("#key", key)
    page.keyboard.press("Enter")


def await_item(page, text):
    """Until the review page shows this, and takes a verdict on it."""
    expect(page.locator("#item")).to_contain_text(text)
    expect(page.locator("#right")).to_be_enabled()


def label_of(gateway, decision):
    return gateway.call(f"/decisions/{decision['id']}")["label"]
